"""One way in for every kind of recorded file."""

from pathlib import Path

from bodydyn.errors import InputError
from bodydyn.formats.c3d import read_c3d
from bodydyn.formats.plain_csv import read_plain_csv
from bodydyn.formats.recording import SensorRecording

_READERS = {
    ".c3d": read_c3d,
    ".csv": read_plain_csv,
    ".tsv": read_plain_csv,
    ".txt": read_plain_csv,
}


def read_recording(path: str | Path) -> SensorRecording:
    """A C3D file or a plain CSV, told apart by the name's ending."""
    file = Path(path)
    if file.suffix.lower() not in _READERS:
        raise InputError(f"'{file}' is not a recording; those end in {', '.join(_READERS)}.")
    return _READERS[file.suffix.lower()](file)
