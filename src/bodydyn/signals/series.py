"""A signal with its own stamps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array, finite, shaped
from bodydyn.errors import InputError


@dataclass(frozen=True, eq=False)
class Series:
    """`values` (samples, channels) at increasing `times` (samples,), in seconds."""

    times: Array
    values: Array

    def __post_init__(self) -> None:
        times = finite("times", self.times, (None,))
        object.__setattr__(self, "times", times)
        object.__setattr__(self, "values", shaped("values", self.values, (len(times), None)))
        backward = np.flatnonzero(np.diff(times) <= 0)
        if len(backward):
            i = backward[0]
            raise InputError(
                f"Time must increase, but {times[i + 1]} s follows {times[i]} s. "
                "Remove repeated samples, or write the times with more digits."
            )

    def __len__(self) -> int:
        return len(self.times)

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0]) if len(self) else 0.0

    @property
    def rate(self) -> float:
        """The mean number of samples a second."""
        return (len(self) - 1) / self.duration if len(self) > 1 else 0.0

    def at(self, times: Array) -> Array:
        """Linear interpolation, holding the end values outside."""
        return np.column_stack([np.interp(times, self.times, column) for column in self.values.T])

    def where(self, keep: Array) -> "Series":
        return Series(self.times[keep], self.values[keep])

    def complete(self) -> "Series":
        """Without the samples that lack a value."""
        return self.where(np.all(np.isfinite(self.values), axis=1))

    def covers(self, times: Array, longest_gap: float, margin: float = 0.0) -> Array:
        """Which `times` lie at least `margin` inside a stretch that has no long gap."""
        if not len(self):
            return np.zeros(len(times), bool)
        breaks = np.flatnonzero(np.diff(self.times) > longest_gap)
        starts, ends = self.times[np.append(0, breaks + 1)], self.times[np.append(breaks, -1)]
        stretch = np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)
        return (times >= starts[stretch] + margin) & (times <= ends[stretch] - margin)


def aligned(signals: Sequence[Series]) -> tuple[Array, list[Array]]:
    """The slowest one's times, where none has a gap, and the values of each there."""
    times = min(signals, key=len).times
    gap = 5 * float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    times = times[np.all([own.covers(times, gap) for own in signals], axis=0)]
    return times, [own.at(times) for own in signals]
