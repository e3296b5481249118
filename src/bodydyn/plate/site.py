"""What is recorded at one site, and whether a set of sites can determine a calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array, finite
from bodydyn.errors import InputError, InsufficientDataError, LimitError
from bodydyn.model.pose import skew

LEAST_SAMPLES = 20
MOST_SITES = 200


@dataclass(frozen=True, eq=False)
class Site:
    """Simultaneous readings of the plate and of a load cell that stands flat on it."""

    position: Array
    """(3,) m, the cell's sensing origin in the plate's frame."""
    plate_wrench: Array
    """(samples, 6) as the plate reads it."""
    cell_force: Array
    """(samples, 3) N in the cell's axes, Fz > 0 in compression."""

    def __post_init__(self) -> None:
        wrench = finite("plate_wrench", self.plate_wrench, (None, 6))
        object.__setattr__(self, "position", finite("position", self.position, (3,)))
        object.__setattr__(self, "plate_wrench", wrench)
        object.__setattr__(
            self, "cell_force", finite("cell_force", self.cell_force, (len(wrench), 3))
        )
        if np.abs(self.position).max() > 5.0:
            raise InputError(f"The site {self.position} is over 5 m away; give it in metres.")
        if len(wrench) < LEAST_SAMPLES:
            raise InsufficientDataError(
                f"A site needs at least {LEAST_SAMPLES} samples, not {len(wrench)}; record longer."
            )

    @property
    def lever(self) -> Array:
        """(6, 3), from a force at the site to its wrench."""
        return np.vstack([np.eye(3), skew(self.position)])

    def true_wrench(self, angle: float) -> Array:
        """What the plate should read, with the cell turned by `angle` about z."""
        cos, sin = np.cos(angle), np.sin(angle)
        return self.cell_force @ (self.lever @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]).T


def spans_plane(positions: Array) -> bool:
    """Whether (sites, 3) positions stand clear of every straight line."""
    if len(positions) < 3:
        return False
    spread = np.linalg.svd(positions[:, :2] - positions[:, :2].mean(axis=0), compute_uv=False)
    return bool(spread[1] > max(0.05 * spread[0], 0.005))


def check_layout(positions: Sequence[Array]) -> None:
    """Refuse sites that cannot determine the matrix, and say where to add one."""
    if len(positions) > MOST_SITES:
        raise LimitError(f"{len(positions)} sites are more than the limit of {MOST_SITES}.")
    if spans_plane(np.reshape(positions, (-1, 3))):
        return
    advice = "the centre and near each corner"
    if len(positions) >= 2:
        points = np.array(positions)[:, :2]
        middle = points.mean(axis=0)
        across = np.linalg.svd(points - middle)[2][1]
        x, y = min((middle + 0.15 * across, middle - 0.15 * across), key=np.linalg.norm)
        advice = f"a place off their line, such as x = {x:.2f} m, y = {y:.2f} m"
    raise InsufficientDataError(
        f"A fit needs at least three sites that are not in a line, and has {len(positions)}"
        f"{' in a line' if len(positions) > 2 else ''}. Record more at {advice}."
    )
