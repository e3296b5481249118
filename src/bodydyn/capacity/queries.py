"""Questions that take one linear programme each, and so need no vertices."""

from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.kernel.feasible import NO_LIMIT
from bodydyn.capacity.problem import Limit, Optimum, Problem


@dataclass(frozen=True)
class Reach:
    """How far the set goes along one line."""

    value: float
    """The largest t with origin + t * unit direction in the set; NaN if the line misses it."""
    limits: tuple[Limit, ...]
    """The limits that stop it going further."""


@dataclass(frozen=True)
class Margin:
    """How much of the limits a point leaves unused."""

    value: float
    """0.3: the point needs 70 % of the limits. -0.2: it needs 120 %. -inf: no limits would do."""
    limits: tuple[Limit, ...]
    """The limits that decide it."""

    @property
    def feasible(self) -> bool:
        return self.value >= -1e-9


def along_line(problem: Problem, origin: Array, direction: Array) -> Optimum:
    """Maximise t with origin + t * direction in the set. The last duals are a facet's normal."""
    n, m = problem.width, len(problem.rows)
    rows = np.zeros((m + problem.dimension, n + 1))
    rows[:m, :n], rows[m:, :n], rows[m:, n] = problem.rows, problem.task, -direction
    line = Problem(
        np.eye(1, n + 1, n),
        np.zeros(1),
        rows,
        np.concatenate([problem.row_offset, problem.task_offset]),
        np.concatenate([problem.lower[:n], [-np.inf], problem.lower[n:], origin]),
        np.concatenate([problem.upper[:n], [np.inf], problem.upper[n:], origin]),
    )
    value, variables, duals = line.maximise()
    return Optimum(value, variables, np.concatenate([duals[:n], duals[n + 1 :]]))


def reach(problem: Problem, origin: Array, direction: Array) -> Reach:
    best = along_line(problem, origin, direction / np.linalg.norm(direction))
    value = np.nan if best.value == -np.inf else float(best.value)
    return Reach(value, problem.limits_pressed(best.duals))


def least_effort(problem: Problem, point: Array) -> tuple[Margin, Array]:
    """The margin at `point`, and the variables y that attain it.

    Each limit is moved towards its variable's rest value, the one nearest zero, by a common
    factor. The margin is one minus the least factor at which the point is still in the set.
    """
    n, m, d = problem.width, len(problem.rows), problem.dimension
    limits = np.array([problem.lower, problem.upper])
    rest = np.clip(0.0, *limits)
    scalable = (np.abs(limits) < NO_LIMIT) & (limits != rest)
    sides, scaled = np.nonzero(scalable)
    spans = limits[sides, scaled] - rest[scaled]
    every_row = np.vstack([np.eye(n), problem.rows])
    every_offset = np.concatenate([np.zeros(n), problem.row_offset])

    rows = np.zeros((m + d + len(scaled), n + 1))
    rows[: m + d, :n] = np.vstack([problem.rows, problem.task])
    rows[m + d :, :n], rows[m + d :, n] = every_row[scaled] / spans[:, None], -1.0
    lower, upper = np.where(scalable, [[-np.inf], [np.inf]], limits)
    best = Problem(
        -np.eye(1, n + 1, n),
        np.ones(1),
        rows,
        np.concatenate(
            [problem.row_offset, problem.task_offset, (every_offset - rest)[scaled] / spans]
        ),
        np.concatenate([lower[:n], [0.0], lower[n:], point, np.full(len(scaled), -np.inf)]),
        np.concatenate([upper[:n], [np.inf], upper[n:], point, np.zeros(len(scaled))]),
    ).maximise()

    duals = np.zeros(n + m)
    np.add.at(duals, scaled, best.duals[n + 1 + m + d :] / spans)
    return Margin(float(best.value), problem.limits_pressed(duals)), best.variables[:n]
