"""Unpacks what is compressed, within one allowance for a file and all that is nested in it."""

import errno
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LARGEST_RECORD = 64 << 20  # bytes of one conversation, or of one line of a transcript
MOST_GROWTH = 200  # times a file's size, past that. Text grows about tenfold
MOST_LEVELS = 3  # of archives in archives
LEAST_COST = 4096  # of a name in an archive, so that empty files are not free


class Unpacker:
    """Unpacks one file. All that goes wrong is an OSError that names the place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._left = LARGEST_RECORD + MOST_GROWTH * path.stat().st_size

    @contextmanager
    def archive(self, place: str, file: IO[bytes], level: int) -> Iterator[zipfile.ZipFile]:
        if level > MOST_LEVELS:
            cause = f"archives may be nested {MOST_LEVELS} deep; unpack it yourself"
            raise OSError(errno.ELOOP, cause, place)
        with _naming(place), zipfile.ZipFile(file) as archive:
            self._spend(LEAST_COST * len(archive.filelist))
            yield archive

    def member(self, archive: zipfile.ZipFile, name: str) -> IO[bytes]:
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError  # only of these does zipfile unpack no more than the stated size
        self._spend(archive.getinfo(name).file_size)
        return archive.open(name)

    def zstd_lines(self) -> Iterator[bytes]:
        with _naming(place := str(self._path)), zstd.open(place) as file:
            while line := file.readline(LARGEST_RECORD):
                if len(line) == LARGEST_RECORD:
                    raise OSError(errno.EFBIG, f"it has a line of over {LARGEST_RECORD >> 20} MiB", place)
                self._spend(len(line))
                yield line

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            cause = "it unpacks to too much for its size; if you trust it, unpack it yourself"
            raise OSError(errno.EFBIG, cause, str(self._path))


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except zipfile.BadZipFile:
        raise OSError(errno.EINVAL, "it is not a whole zip file; download it again", place) from None
    except (zlib.error, zstd.ZstdError, EOFError, UnicodeDecodeError) as error:
        raise OSError(errno.EINVAL, f"it is damaged or cut short ({error})", place) from None
    except RuntimeError:
        cause = "it is encrypted, or packed in an unusual way; unpack it yourself"
        raise OSError(errno.EINVAL, cause, place) from None
