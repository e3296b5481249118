"""bodydyn's plain CSV: `t`, and columns named for a joint, a link or a plate. SI units."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError, listing
from bodydyn.formats.files import write_whole
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.formats.table import read_table
from bodydyn.signals.series import Series

JOINT = ("position", "velocity", "effort")
IMU = ("acc_x", "acc_y", "acc_z", "gyr_x", "gyr_y", "gyr_z")
PLATE = ("fx", "fy", "fz", "mx", "my", "mz")
_COLUMN = re.compile(rf"(.+)[_ ]({'|'.join(JOINT + IMU + PLATE).replace('_', '[_ ]')})", re.I)


def _is_time(name: str) -> bool:
    return name.lower() in ("t", "time", "t (s)", "t [s]", "time (s)", "time [s]")


def read_plain_csv(path: Path) -> SensorRecording:
    """Columns with other names are ignored."""
    table = read_table(
        path, _is_time, "a time column 't'", lambda name: bool(_COLUMN.fullmatch(name))
    )
    for name in table.header:
        if (unit := re.fullmatch(r"(.+?)\s*[(\[].*", name)) and _COLUMN.fullmatch(unit[1]):
            raise InputError(
                f"'{path}' has a column '{name}'. Use SI units, and name it '{unit[1]}'."
            )
    if sum(map(_is_time, table.names)) > 1:
        raise InputError(f"'{path}' has more than one time column; keep one.")
    times = table.values[:, [_is_time(name) for name in table.names].index(True)]
    if not np.isfinite(times).all():
        raise InputError(f"Row {np.argmin(np.isfinite(times)) + 1} of '{path}' has no time.")

    owners: dict[str, dict[str, Array]] = {}
    for name, column in zip(table.names, table.values.T):
        if match := _COLUMN.fullmatch(name):
            quantity, own = match[2].lower().replace(" ", "_"), owners.setdefault(match[1], {})
            if quantity in own:
                raise InputError(f"'{path}' has the column '{name}' twice; keep one.")
            own[quantity] = column

    def having(quantities: Sequence[str]) -> list[str]:
        return [owner for owner, own in owners.items() if own.keys() & set(quantities)]

    def whole(owner: str, quantities: Sequence[str]) -> Series:
        if absent := [f"{owner}_{q}" for q in quantities if q not in owners[owner]]:
            raise InputError(f"'{path}' lacks the columns {listing(absent)}.")
        return Series(times, np.column_stack([owners[owner][q] for q in quantities]))

    joints, unknown = having(JOINT), np.full(len(times), np.nan)
    plates = [owner for owner in having(PLATE) if re.fullmatch(r"[pP]\d+", owner)]
    recording = SensorRecording(
        [PlateRecording(whole(p, PLATE)) for p in sorted(plates, key=lambda p: int(p[1:]))],
        joints,
        {
            q: Series(times, np.column_stack([owners[j].get(q, unknown) for j in joints]))
            for q in JOINT
            if having([q])
        },
        {link: whole(link, IMU) for link in having(IMU)},
    )
    if not (recording.plates or joints or recording.imus):
        raise InputError(
            f"'{path}' has no column named like elbow_position, thigh_acc_x or p1_fx. "
            f"It has: {listing(table.header)}."
        )
    return recording


def write_plain_csv(path: Path, columns: Mapping[str, Array]) -> None:
    """NaN is written as an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # A spreadsheet would run a name that starts like a formula.
    writer.writerow("'" + name if name[:1] in "=+-@\t\r" else name for name in columns)
    for row in zip(*columns.values()):
        writer.writerow("" if np.isnan(value) else repr(float(value)) for value in row)
    write_whole(path, text.getvalue().encode())
