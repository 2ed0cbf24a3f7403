"""The sanitizer's verdicts on some texts, for `bxctl sanitize` and for an import's dry run."""

from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol.control import Verdict
from boxmaker.workers.memory import sanitizer


def verdict(text: str) -> Verdict:
    if refusal := sanitizer.refuse(text):
        return Verdict("refused", refusal.rule, refusal.offset)
    if flagged := sanitizer.find_flag(text):
        return Verdict("flagged", *flagged)
    return Verdict("clean")


if __name__ == "__main__":
    answer_offline(list[str], lambda texts: [verdict(text) for text in texts])
