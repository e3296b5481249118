"""What IMUs would read during a body's typical motion."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.model.body import GRAVITY, Body
from bodydyn.model.tree import Tree
from bodydyn.signals.series import Series

STEP, REST, RAMP = 0.02, 2.0, 1.0  # s
USUAL, LONGEST = 20.0, 60.0  # s of motion
SWAY = np.repeat([0.1, 0.3], 3)  # m and rad, of a floating root


def _waves(times: Array, reach: Array, seed: int) -> Array:
    """Three sines for each of `reach`, at 0.08 to 0.5 Hz."""
    random, shape = np.random.default_rng(seed), (len(reach), 3)
    turns = random.uniform(0.08, 0.5, shape) * times[:, None, None] + random.uniform(size=shape)
    return reach * np.sin(2 * np.pi * turns).mean(axis=2)


def _eased(duration: float) -> Array:
    """The motion's own time at each step, held at first and then brought up to speed."""
    share = np.clip((np.arange(0, REST + duration + RAMP / 2, STEP) - REST) / RAMP, 0, 1)
    return np.minimum(np.cumsum(share**2 * (3 - 2 * share)) * STEP, duration)[:-3]


def typical_motion(body: Body, given: Series | None, floating: bool) -> tuple[Array, Array | None]:
    """Joint positions and the root's poses at each step, after a rest.

    Without a `given` one, each joint waves about the middle of its range.
    """
    if given is None:
        times = _eased(USUAL)
        far = np.where(Tree(body).sliding, 0.2, 0.75)
        lower, upper = body.limits.lower, body.limits.upper
        reach = np.minimum(far, (upper - lower) / 2)
        positions = np.clip(0.0, lower + reach, upper - reach) + _waves(times, reach, 0)
    else:
        if given.values.shape[1] != len(body.joints) or given.complete().duration < 3:
            raise InputError("The typical motion must give every joint for three seconds or more.")
        given = given.complete()
        times = _eased(min(given.duration, LONGEST))
        positions = CubicSpline(given.times - given.times[0], given.values)(times)
    if not floating:
        return positions, None
    sway, base = _waves(times, SWAY, 1), np.tile(np.eye(4), (len(times), 1, 1))
    base[:, :3, 3], base[:, :3, :3] = sway[:, :3], Rotation.from_rotvec(sway[:, 3:]).as_matrix()
    return positions, body.base_pose @ base


def exact_readings(poses: Array) -> Array:
    """(steps, 6) for a sensor with these (steps, 4, 4) poses; the two ends are copies."""
    rotations = Rotation.from_matrix(poses[:, :3, :3])
    felt = np.diff(poses[:, :3, 3], 2, axis=0) / STEP**2 + [0, 0, GRAVITY]
    turns = (rotations[:-2].inv() * rotations[2:]).as_rotvec() / (2 * STEP)
    return np.pad(np.hstack([rotations[1:-1].inv().apply(felt), turns]), ((1, 1), (0, 0)), "edge")
