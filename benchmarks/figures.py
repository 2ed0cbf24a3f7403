"""A benchmark's result, always beside what it is measured against in the same run."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.service import wait_for

MIB = 1 << 20

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else every start would compile the sources


@dataclass
class Figure:
    name: str
    measured: float
    unit: str = ""
    against: str = ""
    base: float = 1
    at_most: float | None = None
    at_least: float | None = None

    @property
    def value(self):
        return self.measured / self.base

    def cells(self):
        target = verdict = ""
        if self.at_most is not None:
            target, verdict = f"≤ {self.at_most:g}", "met" if self.value <= self.at_most else "MISSED"
        if self.at_least is not None:
            target, verdict = f"≥ {self.at_least:g}", "met" if self.value >= self.at_least else "MISSED"
        against = f"{self.against}, {_amount(self.base, self.unit)}" if self.against else ""
        ratio = f"{self.value:.2f}" if self.against else ""
        return self.name, _amount(self.measured, self.unit), against, ratio, f"{target} {verdict}".strip()


def _amount(number, unit):
    return f"{number:,.0f} {unit}" if number >= 100 else f"{number:.3g} {unit}".strip()


def print_table(figures):
    rows = [("Figure", "Measured", "Against", "Ratio", "Target"), *(figure.cells() for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")


def timed(call, *arguments, **options):
    """Milliseconds."""
    start = time.perf_counter()
    call(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def settle(service, patience=1800):
    """Wait for the index, and ask seldom enough not to slow it."""
    wait_for(lambda: service.status()["index"]["behind"] == 0 or time.sleep(0.2), patience)


def peak(pid):
    """The most MiB that a process has held. macOS keeps no such record, so there it is what it holds now."""
    if psutil.MACOS:
        return psutil.Process(pid).memory_info().rss / MIB
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def processes(service):
    return [service.process.pid, *(worker["pid"] for worker in service.status()["workers"] if worker["pid"])]


def pss(service):
    """MiB of all its processes. Shared pages are split among them on Linux, and count for each on macOS."""
    each = map(psutil.Process, processes(service))
    return sum(one.memory_info().rss if psutil.MACOS else one.memory_full_info().pss for one in each) / MIB


def processor_seconds(pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)
