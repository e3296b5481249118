"""Whether a set of sites can determine a model, and where one more would help."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InsufficientDataError, LimitError
from bodydyn.plate.bending import MODELS

MOST_SITES = 200

# The weakest polynomial's size at the sites, relative to the strongest's, that still counts.
_CLEAR = {"linear": 0.03, "cappello": 0.01, "cubic": 0.003}
_NEEDS = {
    "linear": "A fit needs at least three sites that are not in a line",
    "cappello": "The cappello model needs at least six sites that are not on one conic",
    "cubic": "The cubic model needs at least ten sites that are not on one cubic curve",
}


def freedom(model: str) -> int:
    """How many sites the model can fit exactly."""
    degree = MODELS.index(model) + 1
    return (degree + 1) * (degree + 2) // 2


def determines(positions: Array, model: str) -> bool:
    if len(positions) < freedom(model):
        return False
    return bool(_strengths(_monomials(positions, positions, model))[-1] > _CLEAR[model])


def spares_any(positions: Array, model: str) -> bool:
    """Whether the model is still determined with any one site left out."""
    if len(positions) <= freedom(model):
        return False
    rows = _monomials(positions, positions, model)
    others = ~np.eye(len(rows), dtype=bool)
    return bool(_strengths(rows * others[:, :, None])[:, -1].min() > _CLEAR[model])


def check_layout(positions: Array, model: str = "linear") -> None:
    """Refuse (sites, 2 or 3) positions that cannot determine the model."""
    if len(positions) > MOST_SITES:
        raise LimitError(f"{len(positions)} sites are more than the limit of {MOST_SITES}.")
    if determines(positions, model):
        return
    advice = "Record more at the centre and near each corner."
    if len(positions) >= 2:
        x, y = _best_addition(positions[:, :2], model)
        advice = f"Add a site at x = {x:.2f} m, y = {y:.2f} m."
    count = len(positions)
    state = f"these {count} are" if count >= freedom(model) else f"has {count}"
    raise InsufficientDataError(f"{_NEEDS[model]}, and {state}. {advice}")


def _monomials(points: Array, sites: Array, model: str) -> Array:
    middle = sites[:, :2].mean(axis=0)
    x, y = ((points[:, :2] - middle) / max(np.abs(sites[:, :2] - middle).max(), 0.1)).T
    degree = MODELS.index(model) + 1
    return np.column_stack([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])


def _strengths(rows: Array) -> Array:
    values = np.linalg.svd(rows, compute_uv=False)
    return values / values[..., :1]


def _best_addition(sites: Array, model: str) -> Array:
    """The place about which the sites say least, within the area that they are known to fit on."""
    half = np.maximum(np.abs(sites).max(axis=0), 0.15)
    steps = np.linspace(-1, 1, 7)
    places = np.array([(x, y) for x in steps for y in steps]) * half
    rows, offered = _monomials(sites, sites, model), _monomials(places, sites, model)
    unknown = np.linalg.inv(rows.T @ rows + 1e-6 * np.eye(rows.shape[1]))
    return places[np.argmax(np.sum(offered @ unknown * offered, axis=1))].round(2) + 0.0
