"""The direct solution of lever R_z(angle) force = matrix wrench, for the matrix and all angles.

The model is that of Cedraro, Cappello and Chiari (2008). Each site enters through its Gram
matrix alone. Eliminating the matrix leaves a quadratic form in (cos, sin, 1) of every angle.
"""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InsufficientDataError

# R_z(angle) = cos * _TURN[0] + sin * _TURN[1] + _TURN[2]
_TURN = np.array([np.diag([1.0, 1, 0]), [[0, -1, 0], [1, 0, 0], [0, 0, 0]], np.diag([0, 0, 1.0])])


def solve(grams: Array, levers: Array, weights: Array) -> tuple[Array, Array]:
    """The (6, p) coefficients and the angles.

    `grams` (sites, p + 3, p + 3) is over the plate's p columns and then the cell's force,
    `levers` is (sites, 6, 3), and `weights` (6,) multiply the squared residuals.
    """
    count, p = len(grams), grams.shape[1] - 3
    terms = levers[:, None] @ _TURN  # (sites, term, wrench, force)
    cross = terms @ grams[:, None, p:, :p]  # (sites, term, wrench, column)
    whitener = _inverse_root(grams[:, :p, :p].sum(axis=0))

    explained = (np.sqrt(weights)[:, None] * (cross @ whitener)).reshape(3 * count, -1)
    form = -explained @ explained.T
    own = np.einsum("kawf,w,kbwf->kab", terms @ grams[:, None, p:, p:], weights, terms)
    sites = np.arange(count)
    form.reshape(count, 3, count, 3)[sites, :, sites, :] += own

    turning = np.arange(3 * count) % 3 < 2
    cos, sin = np.linalg.eigh(form[np.ix_(turning, turning)])[1][:, 0].reshape(count, 2).T
    angles = np.arctan2(sin, cos)

    def coefficients(at: Array) -> Array:
        return np.einsum("ka,kawc->wc", _unit_terms(at), cross) @ whitener @ whitener.T

    # Half a turn of every cell fits as well, with the shear reversed.
    if np.trace(coefficients(angles)[:2, :2]) < 0:
        angles = angles + np.pi
    angles = _newton(form, angles)
    return coefficients(angles), np.arctan2(np.sin(angles), np.cos(angles))


def _unit_terms(angles: Array) -> Array:
    return np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))])


def _newton(form: Array, angles: Array) -> Array:
    count = len(angles)
    blocks = form.reshape(count, 3, count, 3)
    for _ in range(50):
        point = _unit_terms(angles)
        tangent = np.column_stack([-point[:, 1], point[:, 0], np.zeros(count)])
        pull = (form @ point.ravel()).reshape(count, 3)
        curvature = np.einsum("ka,kalb,lb->kl", tangent, blocks, tangent)
        full = curvature - np.diag(np.sum(point[:, :2] * pull[:, :2], axis=1))
        if np.linalg.eigvalsh(full)[0] > 0:  # otherwise Gauss-Newton, which always descends
            curvature = full
        step = np.linalg.lstsq(curvature, np.sum(tangent * pull, axis=1), rcond=1e-13)[0]
        angles = angles - step
        if np.abs(step).max() < 1e-11:
            break
    return angles


def _inverse_root(gram: Array) -> Array:
    """W with W Wᵀ the inverse of `gram`."""
    sizes = np.sqrt(np.diag(gram))
    if sizes.all():
        values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
        if values[0] > 1e-10:
            return vectors / np.sqrt(values) / sizes[:, None]
    raise InsufficientDataError(
        "The plate's six channels did not vary independently. Check that each is connected, and "
        "at every site push the cell round in circles while varying the downward force."
    )
