import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from bodydyn.capacity import Limit, human, robot
from bodydyn.errors import InputError, LimitError

BOX = robot.force_polytope(np.diag([1.0, 2, 4]), [-8] * 3, [8] * 3, [0, 0, 4])


def test_a_box_answers_as_by_hand():
    """±8 by ±4, and -3 to 1."""
    assert BOX.volume == pytest.approx(16 * 8 * 4)
    assert len(BOX.edges) == 12
    assert BOX.inscribed_ball().radius == pytest.approx(2)
    assert BOX.inscribed_ball([0, 0, 0]).radius == pytest.approx(1)
    reach = BOX.reach([0, 3, -4])
    assert reach.value == pytest.approx(3.75)
    assert reach.limits == (Limit("torque", 2, "lower", 0),)
    assert np.isnan(BOX.reach([1, 0, 0], origin=[0, 0, 2]).value)
    assert BOX.margin([0, 3, -1]).value == pytest.approx(0.25)
    outside = BOX.margin([-12, 0, 0])
    assert (outside.feasible, outside.value) == (False, pytest.approx(-0.5))
    assert outside.limits == (Limit("torque", 0, "lower", 0),)
    assert BOX.within([[0, 0, 1]], [0]).volume == pytest.approx(16 * 8 * 3)
    assert BOX.projected([[1, 0, 0], [0, 1, 0]]).volume == pytest.approx(16 * 8)


def test_two_arms_say_whose_joint_is_the_limit():
    weak_in_y = robot.force_polytope(np.eye(3), [-9, -1, -9], [9, 1, 9])
    assert (BOX & weak_in_y).reach([0, 1, 0]).limits == (Limit("torque", 1, "upper", 1),)
    assert (BOX + weak_in_y).volume == pytest.approx(34 * 10 * 22)
    assert pickle.loads(pickle.dumps(BOX + weak_in_y)).reach([0, 1, 0]).value == pytest.approx(5)


def test_queries_work_where_vertices_are_too_many():
    J = np.random.default_rng(0).normal(size=(6, 14))
    zonotope = robot.velocity_polytope(J, -np.ones(14), np.ones(14))
    with pytest.raises(LimitError, match="too many to list"):
        _ = zonotope.vertices
    volume = sum(2**6 * abs(np.linalg.det(J[:, c])) for c in combinations(range(14), 6))
    assert abs(zonotope.volume - volume) < 3 * zonotope.volume_error < 0.1 * volume
    normals = np.array([np.linalg.svd(J[:, c])[0][:, -1] for c in combinations(range(14), 5)])
    ball = zonotope.inscribed_ball()
    assert not ball.exact
    assert ball.radius == pytest.approx(np.abs(normals @ J).sum(axis=1).min(), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_muscle_forces_have_the_lowest_peak_or_are_none(seed):
    random = np.random.default_rng(seed)
    N, top, tau = random.normal(size=(7, 25)), random.uniform(1, 9, 25), random.normal(0, 18, 7)
    peak = linprog(
        np.eye(26)[-1], np.column_stack([np.eye(25), -top]), np.zeros(25),
        np.column_stack([N, np.zeros(7)]), tau,
    ).fun  # fmt: skip
    forces = human.muscle_forces(N, 0 * top, top, tau)
    assert human.torque_polytope(N, 0 * top, top).margin(tau).value == pytest.approx(1 - peak)
    assert (forces is None) == (peak > 1)
    if forces is not None:
        np.testing.assert_allclose(N @ forces, tau, atol=1e-8)
        assert (forces / top).max() == pytest.approx(peak)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, np.nan]], [-1, -1], [1, 1]), "J holds NaN"),
        (([[1, 2]], [1, 1], [-1, -1]), "lower limits first"),
        (([[1, 2]], [-1], [1]), r"shape \(2\)"),
        ((np.eye(7), [-1] * 7, [1] * 7), "1 to 6 rows"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        robot.velocity_polytope(*arguments)


def test_a_huge_set_is_refused():
    with pytest.raises(LimitError, match="beyond the limit"):
        robot.velocity_polytope(np.ones((3, 5000)), [-1] * 5000, [1] * 5000)
