"""Collecting samples as they come."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from bodydyn.signals.series import Series

LOOPED = 1.0  # s: a step back this long is a recording that starts again
STRAYS = 10  # stamps in a row that may be so far back by mistake


class Buffer:
    """Collects samples compactly. The caller appends them in time order."""

    def __init__(self, channels: int) -> None:
        self._channels, self._numbers, self._strays = channels, array("d"), 0

    @property
    def looped(self) -> bool:
        """Time has started again. Nothing more is taken, since it would not join up."""
        return self._strays > STRAYS

    def __len__(self) -> int:
        return len(self._numbers) // (1 + self._channels)

    def append(self, time: float, values: Iterable[float]) -> None:
        """A sample that is not later than the last is left out."""
        last = self._numbers[-1 - self._channels] if self._numbers else -np.inf
        if time > last and self._strays <= STRAYS:
            self._numbers.fromlist([time, *values])  # in one step, for a reader in another thread
            self._strays = 0
        elif time < last - LOOPED:
            self._strays += 1

    def series(self, since: float = -np.inf) -> Series:
        width = 1 + self._channels
        first = bisect_left(range(len(self)), since, key=lambda row: self._numbers[row * width])
        rows = np.frombuffer(self._numbers[first * width :]).reshape(-1, width)
        return Series(rows[:, 0], rows[:, 1:])


class NamedBuffers:
    """For messages that may hold any of the signals, in any order."""

    def __init__(self) -> None:
        self.buffers: dict[str, Buffer] = defaultdict(lambda: Buffer(1))

    def add(self, time: float, values: Iterable[tuple[str, float]]) -> None:
        for name, value in values:
            if abs(value) < np.inf:
                self.buffers[name].append(time, (value,))

    def series(
        self, names: Sequence[str], since: float = -np.inf, angles: bool = False
    ) -> Series | None:
        """At the stamps of the fastest, and NaN where one has none near. `angles` may wrap."""
        each = {name: self.buffers[name].series(since) for name in names if name in self.buffers}
        if not any(each.values()):
            return None
        times = max(each.values(), key=len).times
        values = np.full((len(times), len(names)), np.nan)
        for column, name in zip(values.T, names):
            if own := each.get(name):
                covered = own.covers(times, 5 * own.duration / len(own))
                even = np.unwrap(own.values[:, 0]) if angles else own.values[:, 0]
                before = np.searchsorted(own.times, times[covered], side="right") - 1
                step = np.interp(times[covered], own.times, even) - even[before]
                column[covered] = own.values[before, 0] + step
        return Series(times, values)
