"""Holds all that differs between Linux and macOS. A hook imports it, so what is slow is imported on use."""

import errno
import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

OPEN_FILES = 10240  # macOS may refuse more, and would then stay at 256
PR_SET_PDEATHSIG = 1
FINDER_FILE = ".DS_Store"  # left in any folder that the Finder has shown


def is_mac() -> bool:
    return sys.platform == "darwin"


def flush(descriptor: int) -> None:
    """Returns once a file is on the drive. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as a network drive answers
                raise
    os.fsync(descriptor)


def die_with_parent() -> None:
    """Has this process killed when its parent ends, even if it is stuck.

    The parent must hold a pipe to its standard input, and write a line there once it has reaped it.
    """
    import ctypes
    import signal
    import subprocess

    if is_mac():
        subprocess.Popen(
            ["/bin/sh", "-c", f"read line || kill -KILL {os.getpid()}"], stderr=subprocess.DEVNULL
        )
    else:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def allow_many_files() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def refusal_seconds() -> float:
    """Says how long a live socket may refuse connections. On macOS it does while 128 others wait."""
    return 0.25 if is_mac() else 0


def comparable(path: Path) -> Path:
    """Gives one form to all spellings of a path. macOS ignores case, and how an accent is encoded."""
    if not is_mac():
        return path
    import unicodedata

    return Path(unicodedata.normalize("NFD", str(path).casefold()))


def file_name(name: str) -> str:
    """Keeps names that differ only in case apart as files: on macOS, a `^` goes before each capital."""
    return "".join("^" * letter.isupper() + letter for letter in name) if is_mac() else name


def name_of(file: str) -> str:
    """Undoes `file_name`."""
    return file.replace("^", "")


def contents_of(folder: Path) -> list[Path]:
    """Lists a folder in order, without the Finder's own file."""
    return sorted(path for path in folder.iterdir() if path.name != FINDER_FILE)


def applications_folder() -> Path:
    """Returns where desktop programs keep their settings."""
    if is_mac():
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()


def parent_and_command(process: int) -> tuple[int, list[str]]:
    """Gives a process's parent and its command line. Raises OSError or ValueError if it is gone."""
    if is_mac():
        with os.popen(f"/bin/ps -ww -o ppid=,args= -p {process}") as listing:
            parent, *words = listing.read().split()
        return int(parent), words
    status, command = (Path(f"/proc/{process}", name).read_bytes() for name in ("stat", "cmdline"))
    return int(status.rpartition(b")")[2].split()[1]), os.fsdecode(command).split("\0")
