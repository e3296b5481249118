"""The half-spaces of a set that runs on for ever."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.hull import Hull, bounded_hull, half_spaces_only
from bodydyn.capacity.kernel import simplex
from bodydyn.capacity.kernel.feasible import NO_LIMIT
from bodydyn.capacity.problem import Problem
from bodydyn.capacity.queries import along_line
from bodydyn.errors import LimitError


def unbounded_hull(problem: Problem, tolerance: float) -> Hull:
    """The set is its bounded cross-section swept along lines, and shares that section's sides."""
    across = np.eye(problem.dimension)
    section = problem
    while section.frame.outcome == simplex.UNBOUNDED:
        bounded, rays = section.extreme_points(
            np.vstack([np.eye(len(across)), -np.eye(len(across))])
        )
        ray = rays[~bounded][0] / np.linalg.norm(rays[~bounded][0])
        if not (_recedes(section, ray) and _recedes(section, -ray)):
            raise LimitError(
                "This set runs on for ever in one direction but not in the opposite one, and "
                "such a set's half-spaces are not listed. Use clipped() first, or the queries."
            )
        rest = np.linalg.svd(ray[None])[2][1:]
        across = rest @ across
        if not len(across):
            return half_spaces_only(across, np.zeros(0), np.inf)
        section = section.mapped(rest)
    hull = bounded_hull(section, tolerance)
    return half_spaces_only(hull.normals @ across, hull.offsets, np.inf if hull.volume else 0.0)


def _recedes(problem: Problem, ray: Array) -> bool:
    cone = Problem(
        problem.task,
        0.0 * problem.task_offset,
        problem.rows,
        0.0 * problem.row_offset,
        np.where(problem.lower > -NO_LIMIT, 0.0, -np.inf),
        np.where(problem.upper < NO_LIMIT, 0.0, np.inf),
    )
    ray = np.where(np.abs(ray) < 1e-12, 0.0, ray)
    return along_line(cone, np.zeros(len(ray)), ray).value == np.inf
