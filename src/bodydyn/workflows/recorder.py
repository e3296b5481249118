"""Collecting joint states and wrenches, as they come, into a recording to identify from."""

from collections.abc import Iterable, Sequence

import numpy as np

from bodydyn.arrays import Array
from bodydyn.bsip import Recording
from bodydyn.errors import InsufficientDataError, listing
from bodydyn.signals.series import Buffer, Series, aligned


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

    def series(self, since: float, turning: Iterable[int] = ()) -> Series | None:
        """NaN for a joint that has none. `turning` joints may have been wrapped to one turn."""
        columns = [buffer.series(since) for buffer in self._buffers.values()]
        for j in turning:
            columns[j].values[:] = np.unwrap(columns[j].values, axis=0)
        if not (present := [j for j, column in enumerate(columns) if len(column) > 1]):
            return None
        times, values = aligned([columns[j] for j in present])
        whole = np.full((len(times), len(columns)), np.nan)
        whole[:, present] = np.hstack(values)
        return Series(times, whole)


class Recorder:
    def __init__(
        self,
        name: str,
        joints: Sequence[str],
        turning: Array,
        wrench_maps: Array,
        floating: bool = False,
        wrench_link: str | None = None,
    ) -> None:
        """`turning` marks the continuous joints. A 6×6 map takes each sensor to one frame."""
        self.name, self._turning, self._wrench_link = name, np.flatnonzero(turning), wrench_link
        self._positions, self._efforts = _JointSignal(joints), _JointSignal(joints)
        self._maps = np.reshape(wrench_maps, (-1, 6, 6))
        self._wrenches, self._base = (
            [Buffer(6) for _ in self._maps],
            Buffer(7) if floating else None,
        )

    def add_joints(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        efforts: Sequence[float],
    ) -> None:
        self._positions.add(time, names, positions)
        self._efforts.add(time, names, efforts)

    def add_wrench(self, time: float, wrench: Sequence[float], sensor: int = 0) -> None:
        self._wrenches[sensor].append(time, wrench)

    def add_base(self, time: float, pose: Sequence[float]) -> None:
        if self._base is not None:
            self._base.append(time, pose)

    def finish(self, since: float = -np.inf) -> Recording:
        """All that has come after `since`. More may still be added."""
        positions = self._positions.series(since, self._turning)
        if (absent := self._positions.absent()) or positions is None:
            raise InsufficientDataError(
                f"No positions with advancing stamps have come for {listing(absent)}. "
                "Publish them on joint_states."
            )
        if self._base is not None and len(self._base) < 2:
            raise InsufficientDataError("The base floats, but no poses have come on base_pose.")
        torques = self._efforts.series(since)
        if torques:  # drivers without torque sensing send zeros
            torques.values[:, ~np.nan_to_num(torques.values).any(axis=0)] = np.nan
            torques = None if np.isnan(torques.values).all() else torques

        raw = [buffer.series(since) for buffer in self._wrenches]
        plates = [
            Series(own.times, own.values @ mapping.T) for own, mapping in zip(raw, self._maps)
        ]
        heard = [len(plate) > 1 for plate in plates]
        if any(heard) and not all(heard):
            raise InsufficientDataError(f"Nothing has come from plate {heard.index(False) + 1}.")
        base = None if self._base is None else self._base.series(since)
        return Recording.of_plates(
            positions, torques, plates * all(heard), f"'{self.name}'", base, self._wrench_link
        )
