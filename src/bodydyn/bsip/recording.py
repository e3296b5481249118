"""What was measured, and the same on one clock, filtered and differentiated."""

from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError, InsufficientDataError
from bodydyn.signals.filtering import derivative, smoothed
from bodydyn.signals.series import Series

LEAST_SECONDS = 3.0
LEAST_TRAVEL = 0.05  # rad or m, of the joint that moves most
LONGEST_GAP = 0.15  # s; around a longer one, samples are left out


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals of one trial, each with its own stamps. Columns follow `Body.joints`."""

    positions: Series
    torques: Series | None = None
    wrench: Series | None = None
    """What holds the body up, in the root link's axes and about its origin."""
    name: str = "the recording"


@dataclass(frozen=True, eq=False)
class Trial:
    """A recording at evenly spaced instants. `usable` is False near its ends and gaps."""

    rate: float
    usable: Array
    positions: Array
    velocities: Array
    accelerations: Array
    measured: Array
    """The wrench, then the torques, as far as they are used."""
    slopes: Array
    """The rate of change of `measured`."""


def prepare(recording: Recording, signals: list[str], joints: int, cutoff: float) -> Trial:
    """`signals` are "wrench", "torques" or both, in that order."""
    streams = [_stream(recording, name, joints) for name in ["positions", *signals]]
    start = max(stream.times[0] for stream in streams)
    end = min(stream.times[-1] for stream in streams)
    rate = max(50.0, 10 * cutoff)
    times = start + np.arange(int(max(end - start, 0.0) * rate)) / rate
    usable = np.all([stream.covers(times, LONGEST_GAP, 2 / cutoff) for stream in streams], axis=0)
    if usable.sum() < (LEAST_SECONDS - 4 / cutoff) * rate or usable.sum() < 50:
        raise InsufficientDataError(
            f"The signals of {recording.name} overlap, without gaps, for under "
            f"{LEAST_SECONDS:g} s. Check that their stamps come from one clock, and record longer."
        )

    # Motion is filtered more lightly, as its regressor is filtered again like the measurements.
    positions = smoothed(streams[0], 2 * cutoff)
    velocities = derivative(positions)
    if np.ptp(positions.at(times[usable]), axis=0).max() < LEAST_TRAVEL:
        raise InsufficientDataError(
            f"The body hardly moves in {recording.name}. Record while every joint sweeps its range."
        )
    measured = [smoothed(stream, cutoff) for stream in streams[1:]]
    return Trial(
        rate,
        usable,
        positions.at(times),
        velocities.at(times),
        derivative(velocities).at(times),
        np.hstack([series.at(times) for series in measured]),
        np.hstack([derivative(series).at(times) for series in measured]),
    )


def _stream(recording: Recording, name: str, joints: int) -> Series:
    series: Series = getattr(recording, name).complete()
    columns = 6 if name == "wrench" else joints
    if series.values.shape[1] != columns:
        raise InputError(
            f"The {name} of {recording.name} must have {columns} columns, "
            f"not {series.values.shape[1]}."
        )
    if series.duration < LEAST_SECONDS:
        raise InsufficientDataError(
            f"There are only {series.duration:.1f} s of {name} in {recording.name}. Record at "
            f"least {LEAST_SECONDS:g} s of motion, and better 20 s."
        )
    return series
