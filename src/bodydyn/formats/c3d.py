"""The force plates of a C3D file."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.formats.files import read_bytes
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.signals.series import Series

_METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0}
_MOMENT_UNITS = {
    f"{force}{length}": size for force in ("n", "nt") for length, size in _METRES.items()
}
# A C3D plate's z points down; half a turn about x gives bodydyn's axes.
_TURN = np.array([1.0, -1.0, -1.0])


def read_c3d(path: Path) -> SensorRecording:
    """Plates of type 2, as recorded: FORCE_PLATFORM:ZERO is not subtracted."""
    import c3d

    content = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about markers and labels, which are not read
            reader = c3d.Reader(content)
            frames = [analog for _, _, analog in reader.read_frames(copy=True)]
            stated = reader.frame_count
    except Exception as error:  # the library fails in whatever way the bytes make it
        raise InputError(f"'{path}' is not a readable C3D file ({error}).") from error
    if len(frames) < stated:
        raise InputError(f"'{path}' is cut short: it has {len(frames)} of its {stated} frames.")

    def parameter(name: str) -> Any:
        if (found := reader.get(name)) is None:
            raise InputError(f"'{path}' lacks {name}; export it again with its force plates.")
        return found

    count = int(parameter("FORCE_PLATFORM:USED").int16_value)
    if count == 0 or not frames or not frames[0].size:
        raise InputError(f"'{path}' holds no force-plate samples.")
    for number, kind in enumerate(parameter("FORCE_PLATFORM:TYPE").int16_array[:count], 1):
        if kind != 2:
            raise InputError(f"Plate {number} of '{path}' is of type {kind}; only type 2 is read.")
    unit = parameter("POINT:UNITS").string_value.strip(" \0").lower()
    if unit not in _METRES:
        raise InputError(f"'{path}' gives lengths in '{unit}'; export it in mm, cm or m.")

    analog = np.concatenate(frames, axis=1).T.astype(float)
    times = (reader.first_frame - 1) / reader.point_rate + np.arange(
        len(analog)
    ) / reader.analog_rate
    labels = reader.get("ANALOG:UNITS")
    units = [] if labels is None else list(labels.string_array)
    origins = parameter("FORCE_PLATFORM:ORIGIN").float_array.reshape(-1, 3) * _METRES[unit]
    corners = parameter("FORCE_PLATFORM:CORNERS").float_array.reshape(-1, 4, 3) * _METRES[unit]
    plates = []
    for p, numbers in enumerate(parameter("FORCE_PLATFORM:CHANNEL").int16_array[:count]):
        channels = numbers[:6] - 1
        if channels.min() < 0 or channels.max() >= analog.shape[1]:
            raise InputError(f"Plate {p + 1} of '{path}' names analog channels that it lacks.")
        label = units[channels[3]] if channels[3] < len(units) else ""
        moment_unit = _MOMENT_UNITS.get("".join(filter(str.isalpha, label)).lower(), _METRES[unit])
        wrench = _about_surface(analog[:, channels], moment_unit, origins[p].astype(float))
        pose, size = _placement(corners[p].astype(float), f"Plate {p + 1} of '{path}'")
        plates.append(PlateRecording(Series(times, wrench), pose, size))
    return SensorRecording(plates)


def _about_surface(channels: Array, moment_unit: float, origin: Array) -> Array:
    """ORIGIN leads from the sensor up to the surface, so z < 0; many writers store it reversed."""
    to_surface = -origin if origin[2] > 0 else origin
    force = channels[:, :3]
    moment = channels[:, 3:] * moment_unit + np.cross(force, to_surface)
    return np.hstack([force * _TURN, moment * _TURN])


def _placement(corners: Array, name: str) -> tuple[Array, tuple[float, float]]:
    """The corners are those of the quadrants +x+y, -x+y, -x-y and +x-y."""
    x, y = corners[0] - corners[1], corners[0] - corners[3]
    z = np.cross(x, y)
    if not np.linalg.norm(z) > 0:
        raise InputError(f"{name} has no corners; enter its position in the lab and export again.")
    axes = np.column_stack([x, np.cross(z, x), z])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0) * _TURN, corners.mean(axis=0)
    return pose, (float(np.linalg.norm(x)), float(np.linalg.norm(y)))
