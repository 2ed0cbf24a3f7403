"""This view holds the notes that are withdrawn, by an edit or by the files that they were imported from."""

from collections import Counter, defaultdict

from boxmaker.bxcore.protocol.records import Edit, Listed
from boxmaker.workers.memory.state.history import History


class Withdrawals:
    """Each `tell` gives the ids of the notes that may now stand otherwise."""

    def __init__(self, history: History) -> None:
        self.listings: defaultdict[str, dict[str, Listed]] = defaultdict(dict)  # by file, and then by session
        self._listed = Counter[str]()  # in how many files each note stands
        self._edits: dict[str, str] = {}  # the latest that withdrew each note
        self._history = history

    def __contains__(self, id: str) -> bool:
        by_edit = id in self._edits and self._edits[id] not in self._history.undone
        return by_edit or self._listed.get(id) == 0

    def tell(self, edit: Edit, unfounded: list[str]) -> list[str]:
        self._edits |= dict.fromkeys([*edit.withdraws, *unfounded], edit.id)
        promoted_again = [id for id in edit.promotes if self._edits.pop(id, None)]
        return list(self._edits) if edit.undoes or edit.reverts else edit.withdraws + promoted_again

    def tell_listed(self, listed: Listed) -> list[str]:
        earlier = self.listings[listed.file].get(listed.session)
        self.listings[listed.file][listed.session] = listed
        self._listed.update(listed.notes)
        self._listed.subtract(earlier.notes if earlier else ())
        return [*{*listed.notes} ^ {*earlier.notes}] if earlier else listed.notes
