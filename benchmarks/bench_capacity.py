"""Polytopes beside pycapacity, at the settings of its own benchmark.

Both go through their public functions and produce vertices and faces. Each figure is the median
over 20 poses of the median of several calls. Needs BODYDYN_DATA.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pycapacity.human as their_human
import pycapacity.robot as their_robot

from bodydyn.capacity import human, robot, warm_up
from bodydyn.report.page import render_text

DATA = Path(os.environ["BODYDYN_DATA"]) / "capacity"
Calls = dict[str, tuple[Callable[[], Any], Callable[[], Any]]]  # ours, then theirs


def panda(data: dict[str, np.ndarray], i: int) -> Calls:
    J, J2, M, q = data["J"][i, :3], data["J2"][i, :3], data["M"][i], data["q"][i]
    tau, dq, q_min, q_max = data["tau_max"], data["dq_max"], data["q_min"], data["q_max"]
    force = partial(robot.force_polytope, tau_min=-tau, tau_max=tau)
    return {
        "velocity": (
            lambda: robot.velocity_polytope(J, -dq, dq),
            lambda: their_robot.velocity_polytope(J, dq, -dq),
        ),
        "acceleration": (
            lambda: robot.acceleration_polytope(J, M, -tau, tau),
            lambda: their_robot.acceleration_polytope(J, M, tau, -tau),
        ),
        "force": (lambda: force(J), lambda: their_robot.force_polytope(J, tau, -tau)),
        "force_intersection": (
            lambda: force(J) & force(J2),
            lambda: their_robot.force_polytope_intersection(J, J2, tau, -tau, tau, -tau),
        ),
        "force_sum": (
            lambda: force(J) + force(J2),
            lambda: their_robot.force_polytope_sum(J, J2, tau, -tau, tau, -tau),
        ),
        "reachable": (
            lambda: robot.reachable_polytope(J, M, q, 0.3, -tau, tau, -dq, dq, q_min, q_max),
            lambda: their_robot.reachable_space_approximation(
                M, J, q, 0.3, tau, -tau, None, q_max, q_min, dq, -dq
            ),
        ),
    }


def myoarm(data: dict[str, np.ndarray], i: int) -> Calls:
    J, M, N, low, high, bias = (data[key][i] for key in ("J", "M", "N", "F_min", "F_max", "tau_g"))
    dl = np.full(50, 10.0)
    force = partial(human.force_polytope, J, N, low, high, bias)
    their_force = partial(their_human.force_polytope, J, N, low, high, torque_bias=bias)
    return {
        "force": (force, partial(their_force, tol=10)),
        "velocity_dl10": (
            lambda: human.velocity_polytope(J, N, -dl, dl),
            lambda: their_human.velocity_polytope(J, N, -dl, dl, tol=10),
        ),
        "acceleration": (
            lambda: human.acceleration_polytope(J, M, N, low, high),
            lambda: their_human.acceleration_polytope(J, N, M, low, high, tol=10),
        ),
        "force, both to 0.2 %": (partial(force, tolerance=0.002), partial(their_force, tol=1)),
    }


def listed(call: Callable[[], Any]) -> np.ndarray:
    polytope = call()
    if hasattr(polytope, "find_faces"):
        if polytope.faces is None:
            polytope.find_faces()
        return polytope.vertices.T
    assert len(polytope.faces)
    return polytope.vertices


def timed(call: Callable[[], Any], repeats: int) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        vertices = listed(call)
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), vertices


def compare(name: str, make: Callable[..., Calls], repeats: int) -> list[float]:
    data = dict(np.load(DATA / f"{name}_20poses.npz"))
    table, ratios = [(name, "bodydyn ms", "pycapacity ms", "ratio", "error", "its error")], []
    for metric in make(data, 0):
        figures = []
        for i, wanted in enumerate(data[f"support_{metric.split(',')[0]}"]):
            ours, theirs = make(data, i)[metric]
            times, hulls = zip(timed(ours, 5), timed(theirs, repeats))
            misses = [
                np.abs((hull @ data["directions"].T).max(axis=0) - wanted).max() for hull in hulls
            ]
            figures.append([*times, *(miss / np.abs(wanted).max() for miss in misses)])
        mine, peer, error, peer_error = np.median(figures, axis=0)
        ratios.append(peer / mine)
        table.append(
            (
                metric,
                f"{1e3 * mine:.3f}",
                f"{1e3 * peer:.1f}",
                f"{peer / mine:.0f}",
                f"{error:.1e}",
                f"{peer_error:.1e}",
            )
        )
    print(f"\n{render_text(table)}")
    return ratios


if __name__ == "__main__":
    warm_up()
    print(
        f"Geometric mean of the ratios: {np.exp(np.mean(np.log(compare('panda7', panda, 5)))):.0f}"
    )
    compare("myoarm", myoarm, 1)
