"""Makes every write that must survive a crash: an append, an atomic replacement, a new folder.

A failed sync is never tried again: the kernel may have dropped the pages and would then report success.
"""

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from boxmaker.bxcore.errors import ChangedByOthers
from boxmaker.bxcore.system import flush

FILE_MODE = 0o600
FOLDER_MODE = 0o700
PIECES_A_WRITE = 32

Stamp = tuple[int, int, int]  # a file's inode, size and time of change
_EMPTY: Stamp = (0, 0, 0)  # or absent
_FOREIGN: Stamp = (-1, -1, -1)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    """Opens a descriptor whose errors name the file."""
    descriptor = os.open(path, flags, FILE_MODE)
    try:
        yield descriptor
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        os.close(descriptor)


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:  # a disk that fills gives a short write first
        view = view[os.write(descriptor, view) :]


def sync(path: Path) -> None:
    """Sync a file, or a folder's list of names."""
    with _opened(path, os.O_RDONLY) as descriptor:
        flush(descriptor)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        with suppress(FileExistsError):  # another process may be making it too
            os.mkdir(path, FOLDER_MODE)
        sync(path.parent)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
        sync(path.parent)


def append(
    path: Path, lines: bytes, *, end_of: Callable[[os.stat_result], int] | None = None, synced: bool = True
) -> int:
    """Append whole lines, on a line of their own, or leave the file as it was. Returns where they start.

    `end_of` says where the opened file's lines end. What an interrupted append left past that is cut off.
    """
    with _opened(path, os.O_RDWR | os.O_APPEND | os.O_CREAT) as descriptor:
        size = (status := os.fstat(descriptor)).st_size
        if end_of and (end := end_of(status)) < size:
            os.ftruncate(descriptor, size := end)
        opening = b"\n" if size and os.pread(descriptor, 1, size - 1) != b"\n" else b""
        try:
            _write_all(descriptor, opening + lines)
            if synced:
                flush(descriptor)
                if not size:
                    sync(path.parent)
        except OSError:
            with suppress(OSError):
                os.ftruncate(descriptor, size)
            raise
    return size + len(opening)


def overwrite(path: Path, data: bytes) -> None:
    """Overwrite a file's first few bytes in place, unsynced: for a hint that may lag behind."""
    with _opened(path, os.O_WRONLY | os.O_CREAT) as descriptor:
        _write_all(descriptor, data)


class Replacement:
    """This is a file's new content, synced beside it. A full disk shows here, before anything has changed."""

    def __init__(self, path: Path, pieces: Iterable[bytes]) -> None:
        self._target = Path(os.path.realpath(path)) if path.is_symlink() else path  # a link stays a link
        self._temporary = self._beside(self._target)
        self.is_in_place = False
        try:
            with _opened(self._temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as descriptor:
                with suppress(FileNotFoundError):
                    os.fchmod(descriptor, stat.S_IMODE(os.stat(self._target).st_mode))
                rest = iter(pieces)
                while batch := list(islice(rest, PIECES_A_WRITE)):
                    _write_all(descriptor, b"".join(batch))
                flush(descriptor)
        except BaseException:
            self.discard()
            raise

    def extend(self, lines: bytes) -> None:
        append(self._temporary, lines)

    def commit(self) -> None:
        os.replace(self._temporary, self._target)
        self.is_in_place = True
        sync(self._target.parent)

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self._temporary)

    @classmethod
    def discard_leftover(cls, path: Path) -> None:
        """Remove what a crash left of a replacement of `path`."""
        leftover = cls._beside(Path(os.path.realpath(path)))
        if leftover.exists():
            remove(leftover)

    @staticmethod
    def _beside(target: Path) -> Path:
        return target.with_name(f".{target.name}.new")


def replace(path: Path, data: bytes) -> None:
    Replacement(path, [data]).commit()


class LineLog:
    """This is an append-only file of JSON lines with one writer. Go through `scan` before the first `append`.

    If the file is not as this writer left it, nothing is read, cut or written: `ChangedByOthers` is raised.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0  # where the last whole line ends
        self._stamp = _EMPTY
        self._scanned = False
        self._name_is_synced = False  # whoever renamed or made the file may have stopped short of that
        self._failed = False

    def scan(self, start: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yields each line from `start` on with its offset, but for a torn last one. It changes nothing."""
        self.size, self._stamp, self._scanned, self._name_is_synced = start, _EMPTY, False, False
        with suppress(FileNotFoundError), self.path.open("rb", buffering=1 << 20) as file:
            self._stamp, offset = _stamp(os.fstat(file.fileno())), file.seek(start)
            end = self._stamp[1]
            for line in file:
                after = offset + len(line)
                if after >= end and (line[-1] != 0x0A or b"\0" in line) and _is_torn(line):
                    break
                self.size = after
                yield offset, line
                offset = after
        self._scanned = True

    def check(self) -> None:
        self._expect(self._stamp_now() == self._stamp)

    def append(self, lines: bytes) -> int:
        """Append and sync. After a failure the next call reopens the file and cuts off what is left."""
        assert self._scanned, "without a whole scan, this would cut the log short"
        self.check()
        if not self._name_is_synced:
            sync(self.path.parent)
        self._name_is_synced = self._failed = True
        offset = self._append(lines)
        self.size, self._failed = offset + len(lines), False
        self._expect(self._stamp[1] == self.size)
        return offset

    def disown_failed_append(self) -> None:
        """Make sure that a line whose append failed cannot turn up after a restart."""
        if self._failed:
            self.check()
            if self._stamp[1] > self.size:
                self._append(b"", synced=False)
            sync(self.path)
            self._failed = False

    def read(self, offsets: Iterable[int]) -> list[bytes]:
        """Returns the lines that start at `offsets`."""
        lines = []
        with self._reopened() as file:
            for offset in offsets:
                file.seek(offset)
                lines.append(file.readline())
        return lines

    def read_from(self, offset: int) -> bytes:
        with self._reopened() as file:
            file.seek(offset)
            return file.read(self.size - offset)

    def adopt(self, replacement: Replacement) -> None:
        """Put a file of whole lines in this one's place."""
        try:
            self.check()
            replacement.commit()
        finally:
            if replacement.is_in_place:
                self._stamp = self._stamp_now()
                self.size, self._name_is_synced = self._stamp[1], False
            else:
                replacement.discard()

    def _append(self, lines: bytes, synced: bool = True) -> int:
        def end_of(opened: os.stat_result) -> int:
            self._expect(_stamp(opened) == self._stamp)
            return self.size

        try:
            return append(self.path, lines, end_of=end_of, synced=synced)
        finally:
            before, self._stamp = self._stamp, self._stamp_now()
            self._expect(before == _EMPTY or before[0] == self._stamp[0])

    @contextmanager
    def _reopened(self) -> Iterator[BinaryIO]:
        self.check()
        with self.path.open("rb", buffering=4096) as file:
            yield file

    def _stamp_now(self) -> Stamp:
        try:
            return _stamp(os.stat(self.path))
        except FileNotFoundError:
            return _EMPTY

    def _expect(self, is_ours: bool) -> None:
        if not is_ours:
            self._stamp = _FOREIGN
            raise ChangedByOthers(f"another program has changed {self.path}")


def _stamp(status: os.stat_result) -> Stamp:
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else _EMPTY


def _is_torn(last_line: bytes) -> bool:
    try:
        json.loads(last_line.decode())
    except (ValueError, RecursionError):
        return True
    return False  # whole but for its newline, as an editor may leave it
