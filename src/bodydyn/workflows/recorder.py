"""Collecting joint states and wrenches, as they come, into a recording to identify from."""

from collections.abc import Iterable, Sequence

import numpy as np

from bodydyn.arrays import Array
from bodydyn.bsip import Recording
from bodydyn.errors import InsufficientDataError, listing
from bodydyn.signals.series import Buffer, Series


class _JointSignal:
    """One buffer per joint, since messages may name any of them, in any order."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._buffers = {joint: Buffer(1) for joint in joints}

    def add(self, time: float, names: Sequence[str], values: Sequence[float]) -> None:
        for name, value in zip(names, values):
            if name in self._buffers and abs(value) < np.inf:
                self._buffers[name].append(time, (value,))

    def absent(self) -> list[str]:
        return [joint for joint, buffer in self._buffers.items() if len(buffer) < 2]

    def series(self, turning: Iterable[int] = ()) -> Series:
        """At the slowest joint's stamps. `turning` joints may have been wrapped to one turn."""
        columns = [buffer.series() for buffer in self._buffers.values()]
        for j in turning:
            columns[j].values[:] = np.unwrap(columns[j].values, axis=0)
        times = min(columns, key=len).times
        gap = 5 * float(np.median(np.diff(times)))
        times = times[np.all([column.covers(times, gap) for column in columns], axis=0)]
        return Series(times, np.hstack([column.at(times) for column in columns]))


class Recorder:
    def __init__(self, name: str, joints: Sequence[str], turning: Array, to_root: Array) -> None:
        """`turning` marks the continuous joints, and `to_root` maps a wrench to the root link."""
        self.name, self._turning, self._to_root = name, np.flatnonzero(turning), to_root
        self._positions, self._efforts = _JointSignal(joints), _JointSignal(joints)
        self._wrench = Buffer(6)

    def add_joints(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        efforts: Sequence[float],
    ) -> None:
        self._positions.add(time, names, positions)
        self._efforts.add(time, names, efforts)

    def add_wrench(self, time: float, wrench: Sequence[float]) -> None:
        self._wrench.append(time, wrench)

    def finish(self) -> Recording:
        if absent := self._positions.absent():
            raise InsufficientDataError(
                f"No positions with advancing stamps have come for {listing(absent)}. "
                "Publish them on joint_states."
            )
        torques = None if self._efforts.absent() else self._efforts.series()
        if torques and not torques.values.any():  # drivers without torque sensing send zeros
            torques = None
        raw = self._wrench.series()
        wrench = Series(raw.times, raw.values @ self._to_root.T) if len(raw) > 1 else None
        return Recording(self._positions.series(self._turning), torques, wrench, f"'{self.name}'")
