"""Capacity sets from their definitions, by HiGHS."""

import numpy as np
from scipy.optimize import linprog


def highs_support(task, directions, bounds, rows=None, lower=None, upper=None):
    """max u . task y, over bounds on y and lower <= rows y <= upper. -inf: empty."""
    constraints = {}
    if rows is not None:
        sides, limits = np.vstack([rows, -rows]), np.concatenate([upper, -np.asarray(lower)])
        constraints = {"A_ub": sides[np.isfinite(limits)], "b_ub": limits[np.isfinite(limits)]}
    values = []
    for direction in directions:
        # Presolve cannot tell unbounded from empty.
        result = linprog(
            -direction @ task, bounds=bounds, options={"presolve": False}, **constraints
        )
        values.append(
            -result.fun
            if result.status == 0
            else {2: -np.inf, 3: np.inf}.get(result.status, np.nan)
        )
    return np.array(values)


def robot_supports(J, M, bias, drift, dq_max, tau_max, directions):
    """Of the velocity, acceleration and force sets."""
    n = len(dq_max)
    torque_limits = -tau_max - bias, tau_max - bias
    return {
        "velocity": highs_support(J, directions, np.column_stack([-dq_max, dq_max])),
        "acceleration": highs_support(J, directions, [(None, None)] * n, M, *torque_limits)
        + directions @ drift,
        "force": highs_support(
            np.eye(len(J)), directions, [(None, None)] * len(J), J.T, *torque_limits
        ),
    }
