"""Writes a home to a `.tar.gz` consistently, and fills an empty home from one."""

import io
import os
import shutil
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from boxmaker.bxcore import durable, formats
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.lock import lock_home
from boxmaker.bxcore.protocol.views import Checkpoint
from boxmaker.bxcore.system import contents_of

FOLDERS = ("memory", "sessions", "jobs", "off-record")  # the index and the model can be made again
SETTINGS = ("memoryd.toml", "hosts.toml")
VERSION = "memory/VERSION"
CHUNK = 1 << 20
ATTEMPTS = 3


def back_up(home: Home, path: Path, checkpoint: Callable[[], Checkpoint]) -> int:
    """Returns the number of files. Logs only grow, so their lengths at one moment stand for that moment."""
    for _ in range(ATTEMPTS):
        before = checkpoint()
        # The ledger first: it may lag the journal, but must know of nothing that the archive lacks.
        others = [home.settings, home.hosts, home.ledger, home.restored, *_files_under(home.jobs)]
        others += _files_under(home.off_record)
        contents = {_name(home, file): file.read_bytes() for file in others if file.is_file()}
        moment = checkpoint()
        with tempfile.TemporaryFile(dir=path.parent) as scratch:
            try:
                _pack(scratch, home, contents | moment.contents, moment.sizes)
            except OSError:
                if checkpoint().erasures == before.erasures:
                    raise
            if checkpoint().erasures == before.erasures:  # or a forget has rewritten the logs under us
                scratch.seek(0)
                if path.exists():
                    path.chmod(durable.FILE_MODE)  # a replacement keeps the mode
                durable.Replacement(path, _chunks(scratch)).commit()
                return len(contents) + len(moment.contents) + len(moment.sizes)
    raise Failure(Code.BUSY, "a forget ran during each of three attempts; try again")


def back_up_stopped(home: Home, path: Path) -> int:
    if not home.memory.is_dir():
        raise Failure(Code.NOT_FOUND, f"there is no home at {home.root}")
    with _locked(home):
        logs = {*_files_under(home.memory), *_files_under(home.sessions)} - {home.ledger, home.restored}
        sizes = {_name(home, file): file.stat().st_size for file in sorted(logs)}
        return back_up(home, path, lambda: Checkpoint(erasures=0, contents={}, sizes=sizes))


def restore(home: Home, path: Path, *, dry_run: bool = False) -> int:
    try:
        with tarfile.open(path) as archive:
            members = _checked_members(archive, path)
            _must_be_empty(home)
            if not dry_run:
                _unpack(archive, members, home)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise Failure(Code.BAD_REQUEST, f"{path} is damaged, or is not a backup: {cause}") from None
    return len(members)


def is_backup(path: Path) -> bool:
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(path) as archive:
        return any(member.name == VERSION for member in archive)
    return False


@contextmanager
def _locked(home: Home) -> Iterator[None]:
    lock = lock_home(home)
    try:
        yield
    finally:
        os.close(lock)


def _files_under(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.name.endswith(".new"))


def _name(home: Home, path: Path) -> str:
    return str(path.relative_to(home.root))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def _pack(scratch: IO[bytes], home: Home, contents: dict[str, bytes], sizes: dict[str, int]) -> None:
    with tarfile.open(fileobj=scratch, mode="w:gz", compresslevel=6) as archive:

        def add(name: str, size: int, file: IO[bytes]) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = size, durable.FILE_MODE, int(time.time())
            archive.addfile(member, file)

        for name, data in contents.items():
            add(name, len(data), io.BytesIO(data))
        for name, size in sizes.items():
            with (home.root / name).open("rb") as file:
                add(name, size, file)


def _checked_members(archive: tarfile.TarFile, path: Path) -> dict[PurePosixPath, tarfile.TarInfo]:
    """Lists the archive's files by name, once all is read and none of it reaches outside a home."""
    members = {}
    for member in archive:
        name = PurePosixPath(member.name)
        inside = not name.is_absolute() and ".." not in name.parts
        if inside and member.isdir():
            continue
        if not (inside and member.isreg() and name.parts and name.parts[0] in (*FOLDERS, *SETTINGS)):
            raise Failure(
                Code.BAD_REQUEST, f"{path} was refused: {member.name} is not a plain file of a home"
            )
        members[name] = member
    if clashes := members.keys() & {folder for name in members for folder in name.parents}:
        raise Failure(Code.BAD_REQUEST, f"{path} was refused: {min(clashes)} is both a file and a folder")
    assert archive.fileobj
    try:
        while archive.fileobj.read(CHUNK):  # gzip checks its sum only at the very end
            pass
    except OSError as error:
        raise tarfile.ReadError(error) from None
    if not (version := members.get(PurePosixPath(VERSION))):
        raise Failure(Code.BAD_REQUEST, f"{path} is not a backup of a home: it lacks memory/VERSION")
    if not formats.is_known(_content(archive, version).read(20).decode(errors="replace")):
        raise Failure(Code.BAD_REQUEST, f"{path} has a format that this release cannot read; upgrade first")
    return members


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    file = archive.extractfile(member)
    assert file
    return file


def _must_be_empty(home: Home) -> None:
    if home.root.exists() and contents_of(home.root) and not home.restoring.exists():
        raise Failure(Code.CONFLICT, f"{home.root} is not empty; restore into a new folder with --home DIR")


def _unpack(archive: tarfile.TarFile, members: dict[PurePosixPath, tarfile.TarInfo], home: Home) -> None:
    with _locked(home):
        _must_be_empty(home)
        durable.replace(home.restoring, b"")  # memoryd will not serve half a home
        for folder in set(FOLDERS) - {home.off_record.name}:  # of an attempt that was interrupted
            shutil.rmtree(home.root / folder, ignore_errors=True)
        for file in SETTINGS:
            durable.remove(home.root / file)
        for name, member in members.items():
            durable.make_folder((home.root / name).parent)
            durable.Replacement(home.root / name, _chunks(_content(archive, member))).commit()
        durable.replace(home.restored, b"")
        durable.remove(home.restoring)
