"""Every figure of speed and memory, in one table. docs/performance.md has the method."""

import argparse
import sys
from pathlib import Path

from benchmarks import hook, recall_scale, sync, writes
from benchmarks.figures import print_table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--locomo", type=Path, help="LoCoMo's conversations, without which recall is left out"
    )
    locomo = parser.parse_args().locomo
    parts = {"writes": writes.figures(), "hooks": hook.figures(), "sync": sync.figures()}
    parts |= {"recall": recall_scale.figures(locomo)} if locomo else {}
    figures = []
    for name, part in parts.items():
        print(f"measuring {name}…", file=sys.stderr)
        figures += part
    print_table(figures)
