"""All the rows of a fit, streamed into small triangular factors."""

from collections.abc import Iterable

import numpy as np

from bodydyn.arrays import Array
from bodydyn.bsip.regressor import Rows
from bodydyn.bsip.unknowns import Unknowns

FOLDS = 5


def triangular(*blocks: Array) -> Array:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


class Factors:
    """A factor of [columns, misfit] for each fold in time and each group of like channels.

    The groups are the force, the moment and each joint's torque. Each is weighed by its own
    least-squares residual, so that units do not matter.
    """

    def __init__(self, unknowns: Unknowns, stretches: Iterable[tuple[int, Rows]]) -> None:
        first = 6 * unknowns.wrench
        joints = len(unknowns.body.joints) * unknowns.torques
        self.groups = [slice(0, 3), slice(3, 6)] * unknowns.wrench
        self.groups += [slice(first + j, first + j + 1) for j in range(joints)]
        empty = np.zeros((0, unknowns.count + 1))
        self._factors = [[empty] * len(self.groups) for _ in range(FOLDS)]
        self.samples = 0
        for fold, rows in stretches:
            self.samples += len(rows.misfit)
            both = np.concatenate([rows.columns, rows.misfit[..., None]], axis=2)
            for g, group in enumerate(self.groups):
                new = both[:, group].reshape(-1, unknowns.count + 1)
                self._factors[fold][g] = triangular(self._factors[fold][g], new)

        self.sizes = np.array([group.stop - group.start for group in self.groups])
        self.scatter = np.array([self._least_scatter(g) for g in range(len(self.groups))])
        # A joint that carries next to nothing must not outweigh the others.
        of_joints = self.scatter[2 * unknowns.wrench :]
        np.maximum(of_joints, 0.05 * of_joints.max(initial=0.0), out=of_joints)
        self.rows = self.samples * int(self.sizes.sum())
        self.folds = [
            triangular(*(factor / s for factor, s in zip(fold, self.scatter))) / np.sqrt(self.rows)
            for fold in self._factors
        ]
        """Weighted, so that all folds' |factor @ (x, -1)|² add up to the mean squared residual."""

    def _least_scatter(self, g: int) -> float:
        factor = triangular(*(fold[g] for fold in self._factors))
        solution = np.linalg.lstsq(factor[:, :-1], factor[:, -1], rcond=1e-8)[0]
        residual = np.linalg.norm(factor[:, :-1] @ solution - factor[:, -1])
        return max(float(residual) / np.sqrt(self.samples * self.sizes[g]), 1e-6)

    def without(self, fold: int) -> Array:
        return triangular(*(factor for f, factor in enumerate(self.folds) if f != fold))

    def mean_squares(self, solutions: list[Array]) -> Array:
        """Per group, the mean squared length of the residual, with one solution for each fold."""
        squares = [
            [np.sum((factor @ np.append(x, -1.0)) ** 2) for factor in fold]
            for fold, x in zip(self._factors, solutions)
        ]
        return np.sum(squares, axis=0) / self.samples
