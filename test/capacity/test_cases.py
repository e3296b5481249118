"""Published degenerate cases and real poses, whose answers came from HiGHS."""

import json

import numpy as np
import pytest

from bodydyn.capacity import human, robot
from bodydyn.errors import LimitError
from support.data import data_file

CASES = json.loads(data_file("capacity/degenerate_cases.json").read_text())


def build(metric, given):
    a = {name: np.array(value, dtype=float) for name, value in given.items()}

    def limits(name):
        return a.get(f"{name}_min", -a[f"{name}_max"]), a[f"{name}_max"]

    def arm(i):
        return robot.force_polytope(a[f"J{i}"], *limits("tau"), a.get(f"tau{i}_bias"))

    bias = a.get("tau_bias")
    return {
        "robot_velocity": lambda: robot.velocity_polytope(a["J"], *limits("dq")),
        "robot_force": lambda: robot.force_polytope(a["J"], *limits("tau"), bias),
        "robot_force_intersection": lambda: arm(1) & arm(2),
        "robot_force_sum": lambda: arm(1) + arm(2),
        "robot_reachable": lambda: robot.reachable_polytope(
            a["J"], a["M"], a["q"], given["horizon"], *limits("tau"), *limits("dq"),
            *limits("q"), bias,
        ),
        "human_force": lambda: human.force_polytope(a["J"], a["N"], *limits("F"), bias),
        "human_acceleration": lambda: human.acceleration_polytope(
            a["J"], a["M"], a["N"], *limits("F")
        ),
        "human_velocity": lambda: human.velocity_polytope(
            a["J"], a["N"], *limits("dl"), *(limits("dq") if "dq_max" in a else ())
        ),
    }[metric]()  # fmt: skip


@pytest.mark.parametrize("case", CASES["cases"], ids=lambda case: case["name"])
def test_degenerate_case(case):
    polytope, expected = build(case["metric"], case["inputs"]), case["expected"]
    assert polytope.status == expected["status"]
    directions = np.array(CASES["directions"][str(polytope.dimension)])
    if expected["status"] == "empty":
        assert len(polytope.vertices) == 0
        assert polytope.volume == 0
        return
    wanted = np.array(expected["support"], dtype=float)
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    np.testing.assert_allclose(
        polytope.support(directions), wanted, rtol=0, atol=1e-6 * size + 1e-15
    )
    if expected["status"] == "unbounded":
        np.testing.assert_allclose(polytope.support(polytope.normals), polytope.offsets, rtol=1e-6)
        return
    assert expected["affine_dim"] in (None, polytope.affine_dimension)
    if case["name"] in ("sum_panda_6d", "hforce_myo_6d", "hacc_myo_6d"):
        with pytest.raises(LimitError, match="too many to list"):
            _ = polytope.vertices
    else:
        listed = np.max(polytope.vertices @ directions.T, axis=0)
        np.testing.assert_allclose(listed, wanted, rtol=0, atol=1e-6 * size + 1e-15)


@pytest.mark.parametrize("case", CASES["ellipsoid_cases"], ids=lambda case: case["name"])
def test_ellipsoid_case(case):
    body, function = case["metric"].split("_", 1)
    ellipsoid = getattr({"human": human, "robot": robot}[body], function)(**case["inputs"])
    np.testing.assert_allclose(ellipsoid.radii, case["expected"]["radii"], rtol=1e-9)


def panda(data, i, metric):
    J, M, tau, dq = data["J"][i, :3], data["M"][i], data["tau_max"], data["dq_max"]
    first, second = (robot.force_polytope(j, -tau, tau) for j in (J, data["J2"][i, :3]))
    return {
        "velocity": robot.velocity_polytope(J, -dq, dq),
        "acceleration": robot.acceleration_polytope(J, M, -tau, tau),
        "force": first,
        "force_intersection": first & second,
        "force_sum": first + second,
        "reachable": robot.reachable_polytope(
            J, M, data["q"][i], 0.3, -tau, tau, -dq, dq, data["q_min"], data["q_max"]
        ),
    }[metric]


def arm(data, i, metric):
    J, N, forces = data["J"][i], data["N"][i], (data["F_min"][i], data["F_max"][i])
    return {
        "force": human.force_polytope(J, N, *forces, data["tau_g"][i]),
        "acceleration": human.acceleration_polytope(J, data["M"][i], N, *forces),
        "velocity": human.velocity_polytope(J, N, -data["dl_max"], data["dl_max"]),
        "velocity_dl10": human.velocity_polytope(J, N, np.full(50, -10), np.full(50, 10)),
    }[metric]


@pytest.mark.parametrize(("name", "make"), [("panda7", panda), ("panda9", panda), ("myoarm", arm)])
def test_real_poses(name, make):
    data = dict(np.load(data_file(f"capacity/{name}_20poses.npz")))
    metrics = [key.removeprefix("support_") for key in data if key.startswith("support_")]
    assert len(metrics) >= 4
    for metric in metrics:
        for i, wanted in enumerate(data[f"support_{metric}"]):
            polytope, size = make(data, i, metric), np.abs(wanted).max()
            listed = np.max(polytope.vertices @ data["directions"].T, axis=0)
            np.testing.assert_allclose(listed, wanted, rtol=0, atol=1e-6 * size)
            np.testing.assert_allclose(
                polytope.support(data["directions"]), wanted, rtol=0, atol=1e-6 * size
            )
            assert polytope.volume == pytest.approx(data[f"volume_{metric}"][i], rel=1e-6)
