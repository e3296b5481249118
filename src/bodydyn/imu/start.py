"""The first posture, from the stated one and the direction of gravity."""

import numpy as np
import pinocchio as pin

from bodydyn.arrays import Array
from bodydyn.imu.chain import Chain, Posture
from bodydyn.model.pose import skew

UP = np.array([0.0, 0.0, 1.0])


def levelled(chain: Chain, joints: Array, forces: Array) -> Posture:
    """The posture near `joints` in which the (sensors, 3) specific forces point up."""
    posture = chain.posture(joints)
    if chain.root_freedoms:
        felt = chain.place(posture).rotations[0] @ forces[0]
        turn = pin.SE3(pin.Quaternion.FromTwoVectors(felt, UP).matrix(), np.zeros(3))
        posture = Posture(pin.SE3ToXYZQUAT(turn * pin.XYZQUATToSE3(posture.root)), joints)

    pull = np.full(chain.freedoms, 0.02)  # to the stated pose, for joints that gravity barely shows
    pull[: chain.root_freedoms] = 1e-6
    away = np.zeros(chain.freedoms)
    for _ in range(30):
        placement = chain.place(posture)
        felt = np.einsum("sij,sj->si", placement.rotations, forces)
        felt /= np.maximum(np.linalg.norm(felt, axis=1, keepdims=True), 1e-9)
        turning = placement.jacobian.reshape(len(forces), 6, -1)[:, 3:]
        rows = np.vstack([-skew(up) @ rates for up, rates in zip(felt, turning)])
        step = np.linalg.solve(
            rows.T @ rows + np.diag(pull) + 0.01 * np.eye(len(pull)),
            rows.T @ (UP - felt).ravel() - pull * away,
        )
        step *= min(1.0, 0.3 / max(np.abs(step).max(), 1e-12))
        posture, away = chain.moved(posture, step), away + step
    return posture
