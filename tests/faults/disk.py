"""A disk that knows what was synced. It stands in for `os` in `bxcore.durable`, over real files.

It promises no more than POSIX: a file's bytes last once the file is synced, and a name once its folder is.
"""

import errno
import itertools
import operator
import os
import posixpath
import shutil
from pathlib import Path
from typing import NamedTuple

from tests.faults.effort import effort

# Any other call is refused, so that a new way to write cannot go unseen.
HARMLESS = {"path", "fstat", "stat", "stat_result", "pread", "fchmod"}


class File(NamedTuple):
    data: bytes | None  # None for a folder
    synced: bytes | None
    dropped: range = range(0)  # what a failed sync gave up on: no later one writes it


class State(NamedTuple):
    """What the kernel holds at one moment, and how much of it is on the disk."""

    files: tuple[File, ...] = ()
    names: dict[str, int] = {}
    synced_names: dict[str, int] = {}

    @classmethod
    def holding(cls, contents):
        reachable = sorted(
            path for path in contents if all(str(up) in contents for up in Path(path).parents[:-1])
        )
        names = {path: number for number, path in enumerate(reachable)}
        return cls(tuple(File(contents[path], contents[path]) for path in reachable), names, names)

    def contents(self):
        return {path: self.files[number].data for path, number in self.names.items()}

    def identity(self):
        sides = (self.names, self.synced_names)
        return tuple(frozenset((path, self.files[at]) for path, at in names.items()) for names in sides)

    def synced_only(self):
        return State.holding({path: self.files[at].synced for path, at in self.synced_names.items()})

    def after_power_loss(self):
        """Every mix of what may be left: each unsynced name old or new, each file old, torn or whole."""
        paths = sorted({*self.names, *self.synced_names})
        for contents in itertools.product(*map(self._fates, paths)):
            yield State.holding(
                {path: data for path, data in zip(paths, contents, strict=True) if data is not ...}
            )

    def _fates(self, path):
        numbers = (self.synced_names.get(path), self.names.get(path))
        fates = [fate for at in numbers for fate in ([...] if at is None else _remains(self.files[at]))]
        # Nobody reads a temporary file, so it only matters whether it is there.
        return list(dict.fromkeys([fates[0], fates[-1]] if path.endswith(".new") else fates))


def _remains(file):
    if file.data == file.synced:
        return [file.data]
    alike = itertools.takewhile(bool, map(operator.eq, file.data, file.synced))
    kept, size = sum(alike), len(file.data)
    cuts = effort(
        [(kept + size) // 2, size - 1], [*range(kept + 1, size, max((size - kept) // 6, 1)), size - 1]
    )
    torn = [file.data[:cut] for cut in cuts if kept <= cut < size]
    unfilled = [file.data[:cut].ljust(size, b"\0") for cut in (kept, (kept + size) // 2)]
    return [file.synced, *torn, *unfilled, file.data]


class Disk:
    def __init__(self, root, state):
        self.root = root
        self.before_call = lambda call, path: None  # may raise, as the call would
        self.ignores_sync = lambda path: False
        self._files, self._names, self._synced = (
            list(state.files),
            dict(state.names),
            dict(state.synced_names),
        )
        self._open = {}
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        for path, data in sorted(state.contents().items()):
            (root / path).mkdir() if data is None else (root / path).write_bytes(data)

    def __getattr__(self, name):
        assert name in HARMLESS or name.startswith("O_"), f"the simulated disk does not know os.{name}"
        return getattr(os, name)

    @property
    def state(self):
        return State(tuple(self._files), dict(self._names), dict(self._synced))

    def save(self, path, data):
        """Save a file as a careful editor does: synced, renamed into place, the folder left unsynced."""
        (self.root / "editor").write_bytes(data)
        os.replace(self.root / "editor", self.root / path)
        self._make(path, data)

    def open(self, path, flags, mode=0o777):
        name = self._name(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.before_call("open" if name in self._names else "create", name)
        descriptor = os.open(path, flags, mode)
        if name and name not in self._names:
            self._make(name, b"")
        self._open[descriptor] = name
        if flags & os.O_TRUNC:
            self._changed(name)
        return descriptor

    def close(self, descriptor):
        del self._open[descriptor]
        os.close(descriptor)

    def write(self, descriptor, data):
        name = self._open[descriptor]
        try:
            self.before_call("write", name)
        except OSError as error:
            if error.errno == errno.ENOSPC:  # a disk that fills takes a part first
                os.write(descriptor, data[: len(data) // 2])
                self._changed(name)
            raise
        written = os.write(descriptor, data)
        self._changed(name)
        return written

    def ftruncate(self, descriptor, size):
        self.before_call("truncate", self._open[descriptor])
        os.ftruncate(descriptor, size)
        self._changed(self._open[descriptor])

    def flush(self, descriptor):
        name = self._open[descriptor]
        file = self._files[self._names[name]] if name else File(None, None)
        try:
            self.before_call("sync", name)
        except OSError:
            if file.data:
                self._files[self._names[name]] = file._replace(
                    dropped=range(len(file.synced), len(file.data))
                )
            raise
        if self.ignores_sync(name):
            return
        if file.data is None:
            self._synced = {path: at for path, at in self._synced.items() if posixpath.dirname(path) != name}
            self._synced |= {path: at for path, at in self._names.items() if posixpath.dirname(path) == name}
        else:
            synced = bytearray(file.data)
            synced[file.dropped.start : file.dropped.stop] = bytes(len(file.dropped))
            self._files[self._names[name]] = file._replace(synced=bytes(synced))

    def replace(self, source, target):
        self.before_call("rename", self._name(target))
        os.replace(source, target)
        self._names[self._name(target)] = self._names.pop(self._name(source))

    def unlink(self, path):
        self.before_call("unlink", self._name(path))
        os.unlink(path)
        del self._names[self._name(path)]

    def mkdir(self, path, mode):
        self.before_call("create", self._name(path))
        os.mkdir(path, mode)
        self._make(self._name(path), None)

    def _name(self, path):
        return str(path).removeprefix(str(self.root)).lstrip("/")

    def _make(self, name, data):
        self._names[name] = len(self._files)
        self._files.append(File(data, data))

    def _changed(self, name):
        file, data = self._files[self._names[name]], (self.root / name).read_bytes()
        dropped = range(file.dropped.start, min(file.dropped.stop, len(data)))
        self._files[self._names[name]] = File(data, file.synced, dropped or range(0))
