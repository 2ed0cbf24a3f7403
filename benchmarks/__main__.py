"""Every figure of speed and memory, in one table. docs/performance.md has the method."""

import argparse
import sys
from pathlib import Path

from benchmarks import hook, recall_scale, recall_work, repeats, stalls, sync, web, writes
from benchmarks.figures import print_table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--locomo", type=Path, help="LoCoMo's conversations, without which recall is left out"
    )
    parser.add_argument("--beam", type=Path, help="BEAM's conversations, for recall among long turns")
    parser.add_argument("--work", type=Path, help="labelled real work, for what recall injects")
    given = parser.parse_args()
    parts = {"writes": writes, "hooks": hook, "sync": sync, "stalls": stalls, "the web page": web}
    runs = {name: part.figures() for name, part in parts.items()}
    runs |= {"recall": recall_scale.figures(given.locomo, given.beam)} if given.locomo else {}
    runs |= {"recall on real work": recall_work.figures(given.work)} if given.work else {}
    runs |= {"repeated requests": repeats.figures(given.work)} if given.work else {}
    figures = []
    for name, run in runs.items():
        print(f"measuring {name}…", file=sys.stderr)
        figures += run
    print_table(figures)
