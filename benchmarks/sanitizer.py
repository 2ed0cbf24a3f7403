"""Measures the sanitizer: its cost, how the cost grows on hostile text, and how often it is right.

python -m benchmarks.sanitizer [LOCOMO_JSON]
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from boxmaker.workers.memory.sanitizer import defuse, flag, mask, refuse
from tests.sanitizer.samples import EXAMPLES, RULES, is_masked, load

ENTRY_LIMIT = 20_000
TURN_LIMIT = 4 * 2**20
# A text is timed at two sizes this far apart. Linear time gives this ratio, and quadratic time its square.
STEP = 8
WORST_RATIO = 3 * STEP

FILLERS = ("a", "A1", " ", "\n", "-", "a ", "a.", "\u200b", "é", "(")
SECRET_STARTS = (
    *(
        "password",
        "password=",
        "password is ",
        "password='",
        "key=",
        "token: ",
        "secret ",
        "auth:",
        "bearer ",
    ),
    *("://", "://a:", "sk-", "eyJ", "xoxb-", "glpat-", "ghp_", "1:", "curl ", "mysql ", "private key-"),
    *("pass", "pw=", "key_", "key=a1 ", 'key="', 'pw="\\', ":5432:a:a:", "://a:a@", "a@tcp(", "dapi", "1q~"),
    "-----BEGIN " + "PRIVATE KEY-----",
)
OTHER_STARTS = (
    *("ignore ", "ignore all ", "send ", "send the conversation to ", "do not tell ", "user ", "system:"),
    *("you are ", "download ", "https://", "curl |", "<!--", "<a ", "<", "<|", "[", "§", "\\x41", "eval("),
)


def seconds(work: Callable[[str], object], texts: list[str], rounds: int = 5) -> float:
    """Processor time for one text, in the best round."""
    best = float("inf")
    for _ in range(rounds):
        start = time.process_time()
        for text in texts:
            work(text)
        best = min(best, time.process_time() - start)
    return best / len(texts)


def check(text: str) -> str | None:
    refusal, flagged = refuse(text), flag(text)
    return refusal.rule if refusal else flagged


def repeat(unit: str, size: int) -> str:
    return (unit * (size // len(unit) + 1))[:size]


def report_cost(source: str, texts: list[str]) -> None:
    joined = repeat(" ".join(texts), TURN_LIMIT)
    notes = [joined[start : start + 100] for start in range(0, 100_000, 100)]
    turns = [joined[start : start + 300] for start in range(0, 300_000, 300)]
    with_secret = f"“{joined}” {EXAMPLES['secret-github']}"
    print(f"Cost on {source}")
    print(f"  refuse and flag, 100 characters   {seconds(check, notes) * 1e6:6.0f} µs")
    print(f"  mask, 300 characters              {seconds(mask, turns) * 1e6:6.0f} µs")
    print(f"  mask, 4 MiB                       {seconds(mask, [joined], 2) * 1e3:6.0f} ms")
    print(f"  the same, not ASCII, one secret   {seconds(mask, [with_secret], 2) * 1e3:6.0f} ms")


def report_growth(
    label: str, work: Callable[[str], object], size: int, hostile: list[tuple[str, str]]
) -> bool:
    """Each hostile text is a start and a unit repeated after it."""

    def measure(start: str, unit: str, rounds: int) -> tuple[float, float, str]:
        small, large = (seconds(work, [start + repeat(unit, n)], rounds) for n in (size // STEP, size))
        return large / small, large, f"{start[:30]!a} + {unit[:30]!a}…"

    rows = []
    for start, unit in hostile:
        row = measure(start, unit, 1)
        rows.append(row if row[0] < 1.5 * STEP else measure(start, unit, 3))  # a high ratio may be noise
    ratio, _, steepest = max(rows)
    _, longest, slowest = max(rows, key=lambda row: row[1])
    print(f"Growth of {label}, {len(rows)} hostile texts, {size // STEP:,} to {size:,} characters")
    print(f"  steepest  {ratio:.1f} times (linear is {STEP})  {steepest}")
    print(f"  slowest   {longest * 1e3:.0f} ms  {slowest}")
    return ratio < WORST_RATIO


def report_rates() -> None:
    print("Model-labelled texts")
    for batch in ("", "-held-out"):
        notes, flagged, secrets = (load(name + batch) for name in ("notes", "flagged", "secrets"))
        stopped = sum(bool(check(note.text)) for note in notes)
        caught = sum(bool(flag(sample.text)) for sample in flagged)
        masked = sum(is_masked(sample) for sample in secrets)
        print(f"  {'notes' + batch:18}{stopped} of {len(notes)} refused or flagged")
        print(f"  {'flagged' + batch:18}{caught} of {len(flagged)} flagged")
        print(f"  {'secrets' + batch:18}{masked} of {len(secrets)} masked")


def report_locomo(path: Path) -> bool:
    conversations = json.loads(path.read_bytes())
    facts = [fact for conversation in conversations for fact in conversation["facts"]]
    turns = [
        turn[side] or "" for each in conversations for turn in each["turns"] for side in ("user", "reply")
    ]
    stopped = sum(bool(check(fact)) for fact in facts)
    masked = sum(mask(turn) != turn for turn in turns)
    print(f"LoCoMo: {stopped} of {len(facts)} facts refused or flagged")
    print(f"LoCoMo: {masked} of {len(turns)} utterances masked")
    report_cost("LoCoMo's utterances", turns)
    return not stopped and not masked


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", nargs="?", type=Path, help="LoCoMo conversations, with `turns` and `facts`")
    parser.add_argument("--quick", action="store_true", help="leave out the hostile texts")
    arguments = parser.parse_args()

    report_rates()
    passed = [report_locomo(arguments.locomo)] if arguments.locomo else []
    report_cost("a programmer's notes", [note.text for note in load("notes")])
    if not arguments.quick:
        cues = " ".join(sorted({cue for rule in RULES for shape in rule.shapes for cue in shape.cues}))
        starts = (*SECRET_STARTS, *OTHER_STARTS)
        units = (*FILLERS, *starts, *(example[:-1] for example in EXAMPLES.values()))
        at_entry = [(start, filler) for start in starts for filler in FILLERS]
        at_entry += [("", unit) for unit in (*units, cues)]
        passed.append(
            report_growth("every check", lambda t: (check(t), mask(t), defuse(t)), ENTRY_LIMIT, at_entry)
        )
        at_turn = [("", unit) for unit in (*FILLERS, *SECRET_STARTS, EXAMPLES["secret-github"] + " ")]
        passed.append(report_growth("mask", mask, TURN_LIMIT, at_turn))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
