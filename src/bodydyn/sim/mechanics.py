"""The loads on a body in a given motion, and what is seen and felt on it, without noise."""

from collections.abc import Iterator, Sequence

import numpy as np
import pinocchio as pin

from bodydyn.arrays import Array
from bodydyn.model.body import GRAVITY, Body


class Mechanics:
    """A motion is (3, samples, joints): position, velocity and acceleration."""

    def __init__(self, urdf_text: str, stance: tuple[str, Array] | None = None) -> None:
        """`stance` is a link and the pose that it keeps. Without it, the root is the origin."""
        self._body = body = Body(urdf_text)
        self._data = body.model.createData()
        self._stance = stance and (body.frame_id(stance[0]), pin.SE3(stance[1]))

    def _states(self, motion: Array) -> Iterator[tuple[Array, Array, Array]]:
        body, data = self._body, self._data
        for q, v, a in zip(body.configuration(motion[0]), *(motion[1:] @ body.coupling.T)):
            if self._stance:  # the root moves so as to undo that link's motion
                frame, kept = self._stance
                pin.forwardKinematics(body.model, data, q, v)
                in_root = pin.updateFramePlacement(body.model, data, frame)
                v[:6] = -in_root.act(pin.getFrameVelocity(body.model, data, frame)).vector
                pin.forwardKinematics(body.model, data, q, v, a)
                a[:6] = -in_root.act(pin.getFrameAcceleration(body.model, data, frame)).vector
                q[:7] = pin.SE3ToXYZQUAT(kept * in_root.inverse())
            yield q, v, a

    def loads(self, motion: Array) -> Array:
        """The wrench that holds the body, about the origin, and then the joint torques."""
        model = self._body.model
        rows = np.empty((motion.shape[1], model.nv))
        for row, state in zip(rows, self._states(motion)):
            row[:] = pin.rnea(model, self._data, *state)
            if self._stance:
                row[:6] = self._data.liMi[1].act(pin.Force(row[:6])).vector
        return rows

    def imu(self, link: str, motion: Array) -> Array:
        """(samples, 6): specific force, then angular velocity."""
        model, data, frame = self._body.model, self._data, self._body.frame_id(link)
        rows = np.empty((motion.shape[1], 6))
        for row, state in zip(rows, self._states(motion)):
            pin.forwardKinematics(model, data, *state)
            up = pin.updateFramePlacement(model, data, frame).rotation[2]
            row[:3] = pin.getFrameClassicalAcceleration(model, data, frame).linear + GRAVITY * up
            row[3:] = pin.getFrameVelocity(model, data, frame).angular
        return rows

    def places(self, links: Sequence[str], motion: Array) -> Array:
        """(samples, 3 × links)."""
        model, data, frames = self._body.model, self._data, [*map(self._body.frame_id, links)]
        rows = np.empty((motion.shape[1], len(links), 3))
        for row, (q, _, _) in zip(rows, self._states(motion)):
            pin.forwardKinematics(model, data, q)
            row[:] = [pin.updateFramePlacement(model, data, own).translation for own in frames]
        return rows.reshape(len(rows), 3 * len(links))

    def root(self, motion: Array) -> Array:
        """Its pose at the first sample."""
        return np.array(pin.XYZQUATToSE3(next(self._states(motion))[0][:7]).homogeneous)
