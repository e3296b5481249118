"""Signals that come by name, in messages that may hold any of them in any order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from bodydyn.signals.series import Buffer, Series


class NamedBuffers:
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
