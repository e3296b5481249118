"""The newest state of every joint, merged by name from messages that may each hold only some."""

import time
from collections.abc import Sequence
from math import isfinite

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from bodydyn.arrays import Array
from bodydyn.errors import InsufficientDataError, listing, unknown
from bodydyn.ros.convert import check_lengths

STALE_AFTER = 2.0  # s
MOST_JOINTS = 10_000


class LatestJoints:
    def __init__(self) -> None:
        self.stamp = Time()
        self._joints: dict[str, tuple[float, float, float]] = {}

    def update(self, state: JointState) -> None:
        check_lengths(state)
        if len(self._joints) > MOST_JOINTS:
            self._joints.clear()
        self.stamp = state.header.stamp
        self._joints.update(_entries(state))

    def vectors(
        self, joints: Sequence[str], given: JointState | None = None, needed: Sequence[str] = ()
    ) -> tuple[Array, Array]:
        """Positions and velocities. `given` overrides; joints not `needed` may be absent, as 0."""
        known = self._joints
        if given is not None:
            check_lengths(given)
            for name in given.name:
                if name not in joints:
                    raise unknown("joint", name, joints)
            known = known | _entries(given)
        oldest = time.monotonic() - STALE_AFTER
        if absent := [j for j in needed or joints if j not in known or known[j][2] < oldest]:
            raise InsufficientDataError(
                f"There is no recent position of {listing(absent)}. Publish it on joint_states."
            )
        values = np.array([known.get(joint, (0.0, 0.0, 0.0)) for joint in joints])
        return values[:, 0], values[:, 1]


def _entries(state: JointState) -> dict[str, tuple[float, float, float]]:
    now, rates = time.monotonic(), state.velocity or [0.0] * len(state.name)
    return {
        name: (position, rate if isfinite(rate) else 0.0, now)
        for name, position, rate in zip(state.name, state.position, rates)
        if isfinite(position)
    }
