"""Where a body's joints put its IMUs: the measurement model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from bodydyn.arrays import Array
from bodydyn.errors import InputError, listing
from bodydyn.model.body import Body


class Posture(NamedTuple):
    root: Array
    """x, y, z and a quaternion."""
    joints: Array


class Placement(NamedTuple):
    """The sensors' poses, and their change with the chain's freedoms, in the world's axes."""

    positions: Array
    rotations: Array
    jacobian: Array
    """(6 × sensors, freedoms): each sensor's position, then its rotation."""


class Chain:
    """Its freedoms are those of a floating root, if any, then the joints."""

    def __init__(self, body: Body, links: Sequence[str], floating: bool) -> None:
        if not links or len(set(links)) < len(links):
            raise InputError(f"Each IMU needs a link of its own, but they name: {listing(links)}.")
        self.body, self.links = body, list(links)
        self._frames = [body.frame_id(link) for link in links]
        self._data = body.model.createData()
        self.root_freedoms = 6 * floating
        self._to_model = np.hstack([np.eye(body.model.nv, self.root_freedoms), body.coupling])
        self.freedoms = self._to_model.shape[1]

    def posture(self, joints: Array) -> Posture:
        """With the root at the body's base pose."""
        return Posture(self.body.configuration(joints)[:7], joints)

    def moved(self, posture: Posture, step: Array) -> Posture:
        root = posture.root
        if self.root_freedoms:
            root = pin.SE3ToXYZQUAT(pin.XYZQUATToSE3(root) * pin.exp6(step[:6]))
            root[3:] /= np.linalg.norm(root[3:])
        return Posture(root, posture.joints + step[self.root_freedoms :])

    def place(self, posture: Posture) -> Placement:
        model, data = self.body.model, self._data
        q = self.body.configuration(posture.joints)
        q[:7] = posture.root
        pin.computeJointJacobians(model, data, q)
        poses = np.array(
            [pin.updateFramePlacement(model, data, f).homogeneous for f in self._frames]
        )
        jacobians = [
            pin.getFrameJacobian(model, data, f, pin.LOCAL_WORLD_ALIGNED) for f in self._frames
        ]
        return Placement(poses[:, :3, 3], poses[:, :3, :3], np.vstack(jacobians) @ self._to_model)
