"""All the rows of a fit, streamed into small triangular factors."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import lapack, lstsq

from bodydyn.arrays import Array
from bodydyn.bsip.regressor import Rows
from bodydyn.bsip.unknowns import Unknowns
from bodydyn.errors import InsufficientDataError

FOLDS = 5


def triangular(first: Array, *others: Array) -> Array:
    """The factor of a square upper triangle with more rows below it."""
    factor = first
    for rows in others:
        factor = lapack.dtpqrt(0, min(32, len(first)), factor, rows)[0]
    return factor


class Factors:
    """A factor of [columns, misfit] for each fold in time and each group of like channels.

    The groups are the force, the moment and each joint's torque. Each is weighed by its own
    least-squares residual, so that units do not matter.
    """

    def __init__(self, unknowns: Unknowns, stretches: Iterable[tuple[Array, Rows]]) -> None:
        """Each stretch comes with the fold of each of its samples, in increasing order."""
        sensors, width = unknowns.sensors, unknowns.count + 1
        self.groups = [slice(0, 3), slice(3, 6)] * sensors.wrench
        self.groups += [slice(j, j + 1) for j in range(sensors.first_torque, sensors.channels)]
        self._factors = [[np.zeros((width, width))] * len(self.groups) for _ in range(FOLDS)]
        self.samples = np.zeros(len(self.groups))
        for folds, rows in stretches:
            self.samples += [rows.known[group.start].sum() for group in self.groups]
            for fold in np.unique(folds):
                part = slice(*np.searchsorted(folds, [fold, fold + 1]))
                for g, group in enumerate(self.groups):
                    new = rows.columns[:, group, part].reshape(width, -1).T
                    self._factors[fold][g] = triangular(self._factors[fold][g], new)
        if not self.samples.any():
            raise InsufficientDataError(
                "The measured torques are all of legs, and it is not known what each foot bears. "
                "Record with each foot on its own plate."
            )

        self.sizes = np.array([group.stop - group.start for group in self.groups])
        self.scatter = np.array([self._least_scatter(g) for g in range(len(self.groups))])
        # A joint that carries next to nothing must not outweigh the others.
        of_joints = self.scatter[2 * sensors.wrench :]
        np.maximum(of_joints, 0.05 * of_joints.max(initial=0.0), out=of_joints)
        self.weights = 1 / (self.scatter * np.sqrt(self.samples @ self.sizes))
        self.folds = [
            triangular(*(factor * w for factor, w in zip(fold, self.weights)))
            for fold in self._factors
        ]
        """Weighted, so that all folds' |factor @ (x, -1)|² add up to the mean squared residual."""
        self.whole = triangular(*self.folds)

    def _least_scatter(self, g: int) -> float:
        factor = triangular(*(fold[g] for fold in self._factors))
        solution = lstsq(factor[:, :-1], factor[:, -1], cond=1e-8, lapack_driver="gelsy")[0]
        residual = np.linalg.norm(factor[:, :-1] @ solution - factor[:, -1])
        least = 1e-3 * np.linalg.norm(factor[:, -1])  # noiseless data would stall the solver
        return max(
            float(max(residual, least)) / np.sqrt(self.samples[g] * self.sizes[g] or 1), 1e-6
        )

    def without(self, fold: int) -> Array:
        return triangular(*(factor for f, factor in enumerate(self.folds) if f != fold))

    def squares(self, solutions: list[Array]) -> Array:
        """Per group, the summed squares of the residual, with one solution for each fold."""
        squares = [
            [np.sum((factor @ np.append(x, -1.0)) ** 2) for factor in fold]
            for fold, x in zip(self._factors, solutions)
        ]
        return np.sum(squares, axis=0)
