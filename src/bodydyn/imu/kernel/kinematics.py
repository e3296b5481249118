"""Where the joints put the sensors."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.compiling import compiled
from bodydyn.imu.kernel.algebra import exp, put, skew
from bodydyn.imu.kernel.state import Model


@compiled
def place(
    model: Model, joints: Array, turn: Array, origin: Array
) -> tuple[Array, Array, Array, Array]:
    """The sensors' rotations, positions, and (3, freedoms) linear and angular Jacobians.

    `turn` and `origin` are the root's pose; its columns are left at zero.
    """
    moving, count = len(model.parents), len(model.carriers)
    turns, origins = np.zeros((moving + 1, 3, 3)), np.zeros((moving + 1, 3))
    screws, angles = np.empty((moving, 6)), model.coupling @ joints
    put(turns[0], 0, 0, turn, 1.0)
    for i in range(3):
        origins[0, i] = origin[i]
    for joint in range(moving):
        before, start = turns[model.parents[joint]], origins[model.parents[joint]]
        slide, axis = model.screws[joint, :3], model.screws[joint, 3:]
        step, pivot = exp(axis, angles[joint]), skew(axis) @ slide
        travel = pivot - step @ pivot if axis @ axis > 0 else angles[joint] * slide
        put(turns[joint + 1], 0, 0, before @ step, 1.0)
        travel, angular, linear = before @ travel, before @ axis, before @ slide
        moment = skew(start) @ angular
        for i in range(3):
            origins[joint + 1, i] = start[i] + travel[i]
            screws[joint, i], screws[joint, 3 + i] = linear[i] + moment[i], angular[i]

    rotations, positions = np.zeros((count, 3, 3)), np.empty((count, 3))
    shape = count, 3, model.root + len(joints)
    linears, angulars = np.zeros(shape), np.zeros(shape)
    for s in range(count):
        carrier, home = model.carriers[s], model.homes[s]
        for i in range(3):
            positions[s, i] = origins[carrier, i]
            for k in range(3):
                positions[s, i] += turns[carrier, i, k] * home[k, 3]
                for j in range(3):
                    rotations[s, i, j] += turns[carrier, i, k] * home[k, j]
        for joint in range(moving):
            for own in range(len(joints)):
                share = model.moves[s, joint] * model.coupling[joint, own]
                for i in range(3 if share else 0):
                    j, k, screw = (i + 1) % 3, (i + 2) % 3, screws[joint]
                    lever = screw[3 + j] * positions[s, k] - screw[3 + k] * positions[s, j]
                    linears[s, i, model.root + own] += share * (screw[i] + lever)
                    angulars[s, i, model.root + own] += share * screw[3 + i]
    return rotations, positions, linears, angulars
