"""What only Hermes has: text attached by `@`, and a history to import."""

from tests.e2e.drivers.hermes import Hermes
from tests.e2e.model import Call
from tests.e2e.test_contract import turns


def test_an_attached_file_is_not_the_owners_words_and_an_import_adds_nothing(sandbox, service):
    host = Hermes(sandbox, service)
    host.connect()
    (sandbox.project / "recipe.md").write_text("Eleven percent whiting.")
    write = Call("write_file", {"path": "short.md", "content": "Whiting"})
    host.model.script("Eleven percent whiting.", ("Writing.", write), "Written.")
    host.launch("Shorten @file:recipe.md", None, None)
    [turn] = stored = turns(service)
    assert (turn["user"], turn["reply"], turn["files"]) == ("Shorten", "Writing.\n\nWritten.", ["short.md"])
    report = host.bxctl("import", sandbox.home / ".hermes/state.db").stdout
    assert turns(service) == stored, report
    assert "1 already there" in report
