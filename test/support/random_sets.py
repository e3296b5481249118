"""Random capacity problems, each checked against HiGHS.

HiGHS gets the problem in good units, and bodydyn the same one in bad units.
For a long run, from the test folder: python -m support.random_sets FIRST_SEED COUNT
"""

import sys
import time
from collections import Counter

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial import ConvexHull

from bodydyn.capacity import human, robot, warm_up
from bodydyn.errors import LimitError
from support.programmes import free, highs_support


class Draw:
    """The arguments of the metrics; `scaled` has them in other units."""

    def __init__(self, seed):
        random = self.random = np.random.default_rng(seed)
        self.style = random.choice(["random", "singular", "integer"])
        self.d = int(random.choice([1, 2, 3, 3, 3, 3, 3, 3, 4, 6], p=[0.1] * 10))
        self.n = int(random.integers(max(1, self.d - 1), min(self.d + 5, 9)))
        self.m = int(random.integers(self.n, 4 * self.n + 1))
        self.badly_scaled = random.random() < 0.5
        self.task, self.effort = 10.0 ** (self.badly_scaled * random.uniform(-8, 8, 2))
        self.joint = 10.0 ** (self.badly_scaled * random.uniform(-2, 2, self.n))
        self.muscle = 10.0 ** (self.badly_scaled * random.uniform(-2, 2, self.m))

    def matrix(self, rows, columns):
        random = self.random
        if self.style == "integer":  # many ties, parallel faces and degenerate vertices
            return random.integers(-2, 3, (rows, columns)).astype(float)
        values = random.normal(size=(rows, columns))
        if self.style == "singular":
            i, j = random.integers(columns, size=2)
            values[:, i] = values[:, j] * random.choice([0, 1, -2])
            if random.random() < 0.4:
                values[0] = random.normal(size=rows - 1) @ values[1:]
        return values

    def numbers(self, low, high, count):
        values = self.random.uniform(low, high, count)
        return np.round(values) if self.style == "integer" else values

    def limits(self, count):
        lower, upper = -self.numbers(0.6, 3, count), self.numbers(0.6, 3, count)
        locked = self.random.random(count) < 0.1 * (self.style != "random")
        return np.where(locked, 0.0, lower), np.where(locked, 0.0, upper)

    def bias(self):
        return self.numbers(-1, 1, self.n) * self.random.choice([0, 1, 3])

    def inertia(self):
        root = self.random.normal(size=(self.n, self.n))
        return root @ root.T + 0.5 * np.eye(self.n)


# Each returns the polytope, its unit, and the programme: task, bounds, rows, lower, upper.
# A joint's unit u multiplies its rates, and divides its torques and its column of J.


def velocity(c):
    J, limits = c.matrix(c.d, c.n), np.array(c.limits(c.n))
    polytope = robot.velocity_polytope(c.task * J / c.joint, *(limits * c.joint * c.effort))
    return polytope, c.task * c.effort, (J, limits.T)


def acceleration(c):
    J, M, limits, bias = c.matrix(c.d, c.n), c.inertia(), np.array(c.limits(c.n)), c.bias()
    unit = c.effort / c.joint
    polytope = robot.acceleration_polytope(
        c.task * J / c.joint, M / np.outer(c.joint, c.joint), *(limits * unit), bias * unit
    )
    return polytope, c.task * c.effort, (J, free(c.n), M, *(limits - bias))


def force(c):
    J, limits, bias, unit = (
        c.matrix(c.d, c.n),
        np.array(c.limits(c.n)),
        c.bias(),
        c.effort / c.joint,
    )
    polytope = robot.force_polytope(c.task * J / c.joint, *(limits * unit), bias * unit)
    return polytope, c.effort / c.task, (np.eye(c.d), free(c.d), J.T, *(limits - bias))


def intersection(c):
    (a, unit, first), (b, _, second) = force(c), force(c)
    return a & b, unit, (*first[:2], *map(np.concatenate, zip(first[2:], second[2:])))


def minkowski_sum(c):
    (a, unit, first), (b, _, second) = force(c), force(c)
    limits = map(np.concatenate, zip(first[3:], second[3:]))
    return (
        a + b,
        unit,
        (np.tile(np.eye(c.d), 2), free(2 * c.d), block_diag(first[2], second[2]), *limits),
    )


def reachable(c):
    J, M, bias, h = c.matrix(c.d, c.n), c.inertia(), c.bias(), 10 ** c.random.uniform(-1.5, 0)
    tau, dq, q = (np.array(c.limits(c.n)) for _ in range(3))
    now, rates = c.numbers(-0.7, 0.7, (2, c.n)) * c.random.choice([0, 1])
    u, torque = c.joint, c.effort / c.joint
    polytope = robot.reachable_polytope(
        c.task * J / u, c.effort * M / np.outer(u, u), now * u, h, *(tau * torque), *(dq * u),
        *(q * u), bias * torque, dq=rates * u,
    )  # fmt: skip
    # The variables are the accelerations, and one that is fixed at 1 for the present velocity.
    task = np.column_stack([J, 2 * J @ rates / h])
    rows = np.column_stack(
        [np.vstack([M, h * np.eye(c.n), h * h / 2 * np.eye(c.n)]), np.zeros(3 * c.n)]
    )
    limits = np.hstack([tau - bias, dq - rates, q - now - rates * h])
    return polytope, c.task * h * h / 2, (task, [*free(c.n), (1, 1)], rows, *limits)


def muscle_force(c):
    J, N, bias = c.matrix(c.d, c.n), c.matrix(c.n, c.m), c.bias()
    limits = np.array([np.zeros(c.m), c.limits(c.m)[1]]) + c.numbers(0, 0.6, c.m)
    polytope = human.force_polytope(
        c.task * J / c.joint,
        N / np.outer(c.joint, c.muscle),
        *(limits * c.muscle * c.effort),
        bias * c.effort / c.joint,
    )
    programme = np.eye(c.d, c.d + c.m), [*free(c.d), *limits.T], np.hstack([J.T, -N]), -bias, -bias
    return polytope, c.effort / c.task, programme


def muscle_velocity(c):
    J, N, limits = c.matrix(c.d, c.n), c.matrix(c.n, c.m), np.array(c.limits(c.m))
    polytope = human.velocity_polytope(
        c.task * J / c.joint, N * np.outer(1 / c.joint, c.muscle), *(limits * c.muscle * c.effort)
    )
    return polytope, c.task * c.effort, (J, free(c.n), -N.T, *limits)


def muscle_acceleration(c):
    J, M, N, upper = c.matrix(c.d, c.n), c.inertia(), c.matrix(c.n, c.m), c.limits(c.m)[1]
    polytope = human.acceleration_polytope(
        c.task * J / c.joint,
        M / np.outer(c.joint, c.joint),
        N / np.outer(c.joint, c.muscle),
        0 * upper,
        upper * c.muscle * c.effort,
    )
    programme = (
        np.hstack([J, np.zeros((c.d, c.m))]),
        [*free(c.n), *zip(0 * upper, upper)],
        np.hstack([M, -N]),
        *np.zeros((2, c.n)),
    )
    return polytope, c.task * c.effort, programme


METRICS = [
    velocity,
    acceleration,
    force,
    intersection,
    minkowski_sum,
    reachable,
    muscle_force,
    muscle_velocity,
    muscle_acceleration,
]


def check(seed):
    """Returns what kind of set it was."""
    draw = Draw(seed)
    polytope, unit, (task, *programme) = METRICS[seed % len(METRICS)](draw)
    directions = np.vstack([np.eye(draw.d), -np.eye(draw.d), draw.random.normal(size=(12, draw.d))])
    wanted = highs_support(task, directions, *programme)
    if np.isnan(wanted).any():
        return "undecided by HiGHS"
    status = (
        "empty" if wanted[0] == -np.inf else "unbounded" if np.isinf(wanted).any() else "bounded"
    )
    assert polytope.status == status
    size = max(np.abs(wanted[np.isfinite(wanted)]).max(initial=0), 1e-3)
    np.testing.assert_allclose(
        polytope.support(directions) / unit, wanted, rtol=0, atol=1e-6 * size
    )
    if status == "empty":
        assert not polytope.margin(np.zeros(draw.d)).feasible
        return status
    try:
        normals, offsets = polytope.normals, polytope.offsets / unit
    except LimitError:
        assert draw.d > 3
        return "too many to list"
    some = draw.random.permutation(len(normals))[:12]
    size = max(size, np.abs(offsets).max(initial=0))
    np.testing.assert_allclose(
        polytope.support(normals[some]) / unit, offsets[some], rtol=0, atol=1e-6 * size
    )
    if status == "unbounded":
        return status

    vertices = polytope.vertices / unit
    np.testing.assert_allclose(
        (vertices @ directions.T).max(axis=0), wanted, rtol=0, atol=1e-6 * size
    )
    assert (vertices @ normals[some].T <= offsets[some] + 1e-6 * size).all()
    if polytope.affine_dimension < draw.d:
        assert polytope.volume == 0
        return "flat"
    check_solid(polytope, unit, directions[-1], size)
    return "solid"


def check_solid(polytope, unit, direction, size):
    vertices, d = polytope.vertices / unit, polytope.dimension
    centre = vertices.mean(axis=0)
    if d in (2, 3):
        cones = np.linalg.det((vertices - centre)[polytope.faces]) / (2 if d == 2 else 6)
        assert cones.min() > -1e-9 * cones.sum()  # wound outward
        volumes = [cones.sum(), polytope.volume / unit**d]
        np.testing.assert_allclose(
            volumes,
            ConvexHull(vertices, qhull_options="QbB Q12").volume
            * np.prod(np.ptp(vertices, axis=0)),
            rtol=1e-6,
        )
    direction = direction / np.linalg.norm(direction)
    rates, room = polytope.normals @ direction, polytope.offsets / unit - polytope.normals @ centre
    reach = polytope.reach(direction, centre * unit).value / unit
    assert abs(reach - np.min(room[rates > 0] / rates[rates > 0])) < 1e-6 * size
    for share in (0.99, 1.01):
        assert polytope.margin((centre + share * reach * direction) * unit).feasible == (share < 1)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    tally, slowest = Counter(), (0.0, first)
    warm_up()
    for seed in range(first, first + count):
        began = time.perf_counter()
        try:
            tally[check(seed)] += 1
        except Exception as error:
            tally["WRONG"] += 1
            print(
                f"seed {seed}: {type(error).__name__} {' '.join(str(error).split())[:150]}",
                flush=True,
            )
        slowest = max(slowest, (time.perf_counter() - began, seed))
    print(dict(tally), f"slowest: {slowest[0]:.1f} s at seed {slowest[1]}")
