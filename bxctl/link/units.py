"""Finds the units that are installed for a home: systemd's on Linux, and launchd's on macOS."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from boxmaker.bxcore import system
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.link.launchd import LaunchdUnit
from boxmaker.bxctl.link.systemd import SYSTEM_HOMES, SYSTEM_TEMPLATE, SystemdUnit

Unit = SystemdUnit | LaunchdUnit


def unit_named(name: str) -> Unit:
    return LaunchdUnit.named(name) if system.is_mac() else SystemdUnit.named(name)


def unit_for(home: Home) -> Unit | None:
    """Returns the unit that runs memoryd on `home`. It only reads files."""
    if unit := next(_user_units(home, "memoryd"), None):
        return unit
    if home.root.parent == SYSTEM_HOMES and SYSTEM_TEMPLATE.exists():
        return SystemdUnit(SYSTEM_TEMPLATE.with_stem(f"memoryd@{home.root.name}"))
    return None


def user_units_of(home: Home) -> list[Unit]:
    """Lists the user's own units that serve `home`, in the order in which to remove them."""
    return [*_user_units(home, "bxctl", "serve"), *_user_units(home, "memoryd")]


def _user_units(home: Home, program: str, *arguments: str) -> Iterator[Unit]:
    usual = unit_named("memoryd")
    for path in sorted(usual.path.parent.glob(f"*{usual.path.suffix}")):
        unit = type(usual)(path)
        with suppress(OSError, ValueError):  # another program's unit may be anything
            words = unit.runs()
            served = dict(pairwise(words)).get("--home", "~/.local/share/boxmaker")
            is_ours = program in map(os.path.basename, words[:2]) and set(arguments) <= set(words)
            if is_ours and _place(served) == _place(home.root):
                yield unit


def _place(path: str | Path) -> Path:
    return system.comparable(Path(os.path.realpath(os.path.expanduser(path))))
