"""What was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError, InsufficientDataError
from bodydyn.model.skeleton import Skeleton
from bodydyn.signals.series import Series, aligned


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals of one trial, each with its own stamps. Columns follow the body's `joints`."""

    positions: Series
    torques: Series | None = None
    """A column of NaN is a joint without a sensor."""
    wrench: Series | None = None
    """What holds the body up: on a fixed base, in the root link's axes and about its origin.
    On a floating base it is all plates together, in the world's axes and about its origin."""
    name: str = "the recording"
    base: Series | None = None
    """For a floating base, the root's x, y, z and quaternion xyzw, in a world with z up."""
    plates: Sequence[Series] = ()
    """The share of `wrench` on each plate, which the legs' joint torques depend on."""
    wrench_link: str | None = None
    """For a sensor within the body: `wrench` holds up this link and all beyond, in its frame."""
    plate_errors: Sequence[Array] = ()
    """For each plate, or for `wrench` if it is one, a `Calibration.error_covariance` in the frame
    of `wrench`. It widens the result's covariance."""

    @classmethod
    def of_plates(
        cls,
        positions: Series,
        torques: Series | None,
        plates: Sequence[Series],
        name: str,
        base: Series | None = None,
        wrench_link: str | None = None,
    ) -> "Recording":
        """With the sum of `plates`, which are all in the frame of `wrench`."""
        wrench = plates[0] if plates else None
        if len(plates) > 1:
            times, values = aligned(plates)
            wrench = Series(times, np.sum(values, axis=0))
        return cls(positions, torques, wrench, name, base, plates, wrench_link)


def is_floating(skeleton: Skeleton, recordings: Sequence[Recording]) -> bool:
    if len({recording.base is None for recording in recordings}) > 1:
        raise InputError("Some recordings have the base's pose and some lack it; give it in all.")
    return skeleton.floating or recordings[0].base is not None


def advanced(recording: Recording, lag: float) -> Recording:
    """With the wrench stamped earlier by `lag`."""
    if not (lag and recording.wrench):
        return recording
    wrench, *plates = (
        Series(own.times - lag, own.values) for own in (recording.wrench, *recording.plates)
    )
    return replace(recording, wrench=wrench, plates=plates)


def sensed_joints(recordings: Sequence[Recording], joints: int) -> Array:
    """The joints whose torque every recording has."""
    torques = [stream_of(recording, "torques", joints).values for recording in recordings]
    return np.flatnonzero(np.all([np.isfinite(own).sum(axis=0) > 1 for own in torques], axis=0))


def stream_of(recording: Recording, name: str, columns: int) -> Series:
    series: Series | None = getattr(recording, name)
    if series is None:
        raise InsufficientDataError(f"There is no {name} in {recording.name}.")
    if series.values.shape[1] != columns:
        raise InputError(
            f"The {name} of {recording.name} must have {columns} columns, "
            f"not {series.values.shape[1]}."
        )
    return series
