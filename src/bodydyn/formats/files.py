"""Reading within a size limit, and writing so that a failure loses nothing."""

import errno
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from bodydyn.errors import InputError, LimitError, StorageError

MOST_BYTES = 2**30


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe, whose length only reading shows
            if size > most or len(content := file.read(-1 if size else most + 1)) > most:
                raise LimitError(f"'{path}' is larger than the limit of {most // 2**20} MiB.")
            return content
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    try:
        return read_bytes(path, most).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"'{path}' is not UTF-8 text; save it as UTF-8.") from error


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file is the old one or the new one, whatever happens meanwhile."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder) / path.name
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write '{path}': {error.strerror}.") from error


def append_whole(path: Path, content: bytes) -> None:
    """What does not fit is taken back, so that the file does not end in the middle of a line."""
    try:
        with path.open("ab", buffering=0) as file:
            size = file.tell()
            if file.write(content) < len(content):
                file.truncate(size)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    except OSError as error:
        raise StorageError(f"Cannot write '{path}': {error.strerror}.") from error


def unless_saved(save: Callable[[], None]) -> str:
    """A full disk must not cost the user what is in memory, so it gives only a warning."""
    try:
        save()
    except StorageError as error:
        return f" Warning: {error}"
    return ""
