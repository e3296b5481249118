"""Capacity sets from their definitions, by HiGHS."""

import highspy
import numpy as np

_STATUS = highspy.HighsModelStatus


def highs_support(task, directions, bounds, rows=None, lower=None, upper=None):
    """max u . task y, over (n, 2) bounds on y and lower <= rows y <= upper. -inf: empty."""
    solver, n = highspy.Highs(), task.shape[1]
    for option, value in (
        ("output_flag", False),
        ("presolve", "off"),  # which cannot tell unbounded from empty
        ("primal_feasibility_tolerance", 1e-9),
        ("dual_feasibility_tolerance", 1e-9),
    ):
        solver.setOptionValue(option, value)
    columns = np.arange(n, dtype=np.int32)
    solver.addVars(n, *np.array(bounds, dtype=float).T.copy())
    for row, low, high in zip(rows, lower, upper) if rows is not None else ():
        solver.addRow(low, high, n, columns, np.array(row))
    solver.run()
    if solver.getModelStatus() == _STATUS.kInfeasible:
        return np.full(len(directions), -np.inf)
    values = []
    for direction in directions:
        solver.changeColsCost(n, columns, -direction @ task)
        solver.run()
        if solver.getModelStatus() not in (_STATUS.kOptimal, _STATUS.kUnbounded):
            solver.clearSolver()  # a warm start now and then ends undecided
            solver.run()
        outcomes = {_STATUS.kOptimal: -solver.getObjectiveValue(), _STATUS.kUnbounded: np.inf}
        values.append(outcomes.get(solver.getModelStatus(), np.nan))
    return np.array(values)


def free(count):
    return np.tile([-np.inf, np.inf], (count, 1))


def robot_supports(J, M, bias, drift, dq_max, tau_max, directions):
    """Of the velocity, acceleration and force sets."""
    torques = -tau_max - bias, tau_max - bias
    return {
        "velocity": highs_support(J, directions, np.column_stack([-dq_max, dq_max])),
        "acceleration": highs_support(J, directions, free(len(M)), M, *torques)
        + directions @ drift,
        "force": highs_support(np.eye(len(J)), directions, free(len(J)), J.T, *torques),
    }
