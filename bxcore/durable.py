"""Every write that must survive a crash: an append, an atomic replacement, a new folder.

A failed sync is never tried again: the kernel may have dropped the pages and would then report success.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

FILE_MODE = 0o600
FOLDER_MODE = 0o700
PIECES_A_WRITE = 32


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    """A descriptor whose errors name the file."""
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
        os.fsync(descriptor)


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


def append(path: Path, lines: bytes, *, cut_at: int | None = None, synced: bool = True) -> int:
    """Append whole lines, on a line of their own, or leave the file as it was. Returns where they start.

    Whatever lies past `cut_at`, the remains of an interrupted append, is cut off first.
    """
    with _opened(path, os.O_RDWR | os.O_APPEND | os.O_CREAT) as descriptor:
        size = os.fstat(descriptor).st_size
        if cut_at is not None and cut_at < size:
            os.ftruncate(descriptor, size := cut_at)
        opening = b"\n" if size and os.pread(descriptor, 1, size - 1) != b"\n" else b""
        try:
            _write_all(descriptor, opening + lines)
            if synced:
                os.fsync(descriptor)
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
    """A file's new content, synced beside it. A full disk shows here, before anything has changed."""

    def __init__(self, path: Path, pieces: Iterable[bytes]) -> None:
        self._target = Path(os.path.realpath(path)) if path.is_symlink() else path  # a link stays a link
        self._temporary = self._beside(self._target)
        try:
            with _opened(self._temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as descriptor:
                with suppress(FileNotFoundError):
                    os.fchmod(descriptor, stat.S_IMODE(os.stat(self._target).st_mode))
                rest = iter(pieces)
                while batch := list(islice(rest, PIECES_A_WRITE)):
                    _write_all(descriptor, b"".join(batch))
                os.fsync(descriptor)
        except BaseException:
            self.discard()
            raise

    def commit(self) -> None:
        os.replace(self._temporary, self._target)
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
    """An append-only file of JSON lines with one writer. Go through `scan` before the first `append`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0  # where the last whole line ends
        self._scanned = False
        self._name_is_synced = False  # whoever renamed or made the file may have stopped short of that
        self._failed = False

    def scan(self) -> Iterator[tuple[int, bytes]]:
        """Each line with its offset, changing nothing. A torn last line is left out."""
        self.size, self._scanned, self._name_is_synced = 0, False, False
        with suppress(FileNotFoundError), self.path.open("rb", buffering=1 << 20) as file:
            end, offset = os.fstat(file.fileno()).st_size, 0
            for line in file:
                after = offset + len(line)
                if after == end and (line[-1] != 0x0A or b"\0" in line) and _is_torn(line):
                    break
                self.size = after
                yield offset, line
                offset = after
        self._scanned = True

    def append(self, lines: bytes) -> int:
        """Append and sync. After a failure the next call reopens the file and cuts off what is left."""
        assert self._scanned, "without a whole scan, this would cut the log short"
        if not self._name_is_synced:
            sync(self.path.parent)
        self._name_is_synced = self._failed = True
        offset = append(self.path, lines, cut_at=self.size)
        self.size, self._failed = offset + len(lines), False
        return offset

    def disown_failed_append(self) -> None:
        """Make sure that a line whose append failed cannot turn up after a restart."""
        if self._failed:
            if self.path.stat().st_size > self.size:
                append(self.path, b"", cut_at=self.size, synced=False)
            sync(self.path)
            self._failed = False

    def read(self, offsets: Iterable[int]) -> list[bytes]:
        """The lines that start at `offsets`."""
        lines = []
        with self.path.open("rb", buffering=4096) as file:
            for offset in offsets:
                file.seek(offset)
                lines.append(file.readline())
        return lines


def _is_torn(last_line: bytes) -> bool:
    try:
        json.loads(last_line.decode())
    except (ValueError, RecursionError):
        return True
    return False  # whole but for its newline, as an editor may leave it
