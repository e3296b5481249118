"""The noise in a recalibration's recordings, measured before any calibration is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array
from bodydyn.plate.regression import Group
from bodydyn.signals.noise import correlation_length

LEAST_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class Noise:
    """Covariances are (6, 6), in the plate's channels."""

    of_plate: Array
    """The plate's own, which biases a fit unless it is removed."""
    of_both: Array
    """All that the reference does not explain within a group."""
    length: float
    """How many samples are worth an independent one."""


def measure_noise(groups: Sequence[Group], grams: Array, zero: Array) -> Noise:
    """`grams` are those of the linear design about `zero`.

    White noise of the plate is what its second differences share with those of the residual: a
    tremor that both instruments feel is not in the residual, and the reference's own noise is
    not in the plate.
    """
    predictors = np.linalg.pinv(grams[:, 6:, 6:], 1e-13, hermitian=True) @ grams[:, 6:, :6]
    shared, scatter, count, stretches = np.zeros((6, 6)), np.zeros((6, 6)), 0, []
    for group, predictor in zip(groups, predictors):
        if len(group.wrench) < LEAST_SAMPLES:
            continue
        wrench, reference = group.wrench[:2000], group.reference[:2000]
        residual = wrench - reference @ predictor[1:] - (predictor[0] + zero)
        shared += np.diff(wrench, 2, axis=0).T @ np.diff(residual, 2, axis=0) / 6
        scatter += residual.T @ residual
        count += len(residual) - len(predictor)
        stretches.append(residual[:400])
    if not count:
        return Noise(shared, scatter, 1.0)
    values, vectors = np.linalg.eigh(scatter / count)
    root = vectors * np.sqrt(np.maximum(values, 1e-12 * values[-1] + 1e-200))
    whitener = np.linalg.inv(root)
    share, turn = np.linalg.eigh(whitener @ (shared + shared.T) @ whitener.T / (2 * count))
    part = root @ turn * np.sqrt(np.clip(share, 0, 1))
    length = correlation_length(np.vstack(stretches) @ whitener.T)
    return Noise(part @ part.T, root @ root.T, length)
