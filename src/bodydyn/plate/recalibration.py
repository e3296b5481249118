"""Linear recalibration from a load cell, and the evidence of how good it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array, finite
from bodydyn.errors import InputError, InsufficientDataError
from bodydyn.plate import direct
from bodydyn.plate.calibration import Calibration
from bodydyn.plate.site import Site, check_layout, spans_plane
from bodydyn.plate.wrench import cop_error
from bodydyn.signals.filtering import correlation_length

CHANNELS = ("Fx", "Fy", "Fz", "Mx", "My", "Mz")
LEAST_SHEAR = 0.02  # of the downward force, as an RMS variation in the weakest direction


@dataclass(frozen=True, eq=False)
class Recalibration(Calibration):
    """A calibration with what its fit found on the way."""

    angles: Array = field(default_factory=lambda: np.zeros(0))
    """rad, the cell's turn about z at each site."""
    raw_cop_error: float = np.nan
    """m RMS at the sites, without the matrix."""


def recalibrate(sites: Sequence[Site], offset: ArrayLike | None = None) -> Recalibration:
    """Fit the 6×6 matrix and the cell's angles. The plate's zero is fitted too, unless given."""
    check_layout([site.position for site in sites])
    for number, site in enumerate(sites, 1):
        check_pushing(site, f"site {number}")
    zero = None if offset is None else finite("offset", offset, (6,))
    grams = np.array([_gram(site, zero) for site in sites])
    levers = np.array([site.lever for site in sites])

    # Moments are first weighed by a plate's size, then every channel by its own residual.
    first, angles = _fit(grams, levers, np.array([1, 1, 1, 25, 25, 25.0]), zero)
    scatter = np.mean(_residuals(first, sites, angles) ** 2, axis=0)
    weights = 1 / (scatter + 1e-12 * np.mean(sites[0].cell_force ** 2))
    fitted, angles = _fit(grams, levers, weights, zero)
    _check_signs(fitted.matrix)

    raw = np.vstack([site.plate_wrench for site in sites]) - fitted.offset
    true = np.vstack([site.true_wrench(angle) for site, angle in zip(sites, angles)])
    covariance = _noise_covariance(raw @ fitted.matrix.T - true, grams.sum(axis=0)[:-3, :-3])
    held_out = np.nan
    if refits := _without_each_site(sites, grams, levers, weights, zero):
        corrected = np.vstack(
            [refit.apply(site.plate_wrench) for refit, site in zip(refits, sites)]
        )
        held_out = cop_error(corrected, true)
        # The jackknife sees what noise does not explain, such as bending or a misplaced cell.
        entries = np.array([refit.matrix.ravel() for refit in refits])
        covariance += (len(sites) - 1) * np.cov(entries.T, bias=True)
    return Recalibration(
        fitted.matrix, fitted.offset, covariance, held_out, angles, cop_error(raw, true)
    )


def check_pushing(site: Site, name: str) -> float:
    """Refuse a site without shear in every direction. Returns the weakest shear, N RMS."""
    load = float(np.mean(site.cell_force[:, 2]))
    shear = float(np.sqrt(max(np.linalg.eigvalsh(np.cov(site.cell_force[:, :2].T))[0], 0.0)))
    if load < 0 and shear > 1.0:
        raise InputError(
            f"The load cell reads Fz = {load:.0f} N at {name}, so its sign is reversed. "
            "It must read Fz > 0 in compression, in right-handed axes."
        )
    if shear <= max(LEAST_SHEAR * load, 1.0):
        raise InsufficientDataError(
            f"The sideways force at {name} varies by only {shear:.1f} N under a load of "
            f"{load:.0f} N. Record it again, leaning on the cell and pushing it round in circles."
        )
    return shear


def _gram(site: Site, zero: Array | None) -> Array:
    wrench = site.plate_wrench
    plate = [wrench, np.ones(len(wrench))] if zero is None else [wrench - zero]
    columns = np.column_stack([*plate, site.cell_force])
    return columns.T @ columns


def _fit(
    grams: Array, levers: Array, weights: Array, zero: Array | None
) -> tuple[Calibration, Array]:
    coefficients, angles = direct.solve(grams, levers, weights)
    matrix = coefficients[:, :6]
    offset = -np.linalg.solve(matrix, coefficients[:, 6]) if zero is None else zero
    return Calibration(matrix, offset), angles


def _residuals(calibration: Calibration, sites: Sequence[Site], angles: Array) -> Array:
    return np.vstack(
        [calibration.apply(s.plate_wrench) - s.true_wrench(a) for s, a in zip(sites, angles)]
    )


def _without_each_site(
    sites: Sequence[Site], grams: Array, levers: Array, weights: Array, zero: Array | None
) -> list[Calibration]:
    """One fit per site left out, or none if some site cannot be spared."""
    positions = np.array([site.position for site in sites])
    others = ~np.eye(len(sites), dtype=bool)
    if not all(spans_plane(positions[keep]) for keep in others):
        return []
    return [_fit(grams[keep], levers[keep], weights, zero)[0] for keep in others]


def _noise_covariance(residuals: Array, gram: Array) -> Array:
    scatter = residuals.T @ residuals / len(residuals)
    thinned = residuals[:: max(1, len(residuals) // 2000)]
    stride = len(residuals) / len(thinned)
    length = correlation_length(thinned / np.sqrt(np.diag(scatter) + 1e-300))
    return (1 + stride * (length - 1)) * np.kron(scatter, np.linalg.inv(gram)[:6, :6])


def _check_signs(matrix: Array) -> None:
    if reversed_channels := [name for name, gain in zip(CHANNELS, np.diag(matrix)) if gain <= 0]:
        raise InputError(
            f"The fit reverses {', '.join(reversed_channels)}, which is a mix-up of signs or axes, "
            "not a calibration. Check that the cell is right-handed, that a load gives Fz > 0 on "
            "both instruments, and that the sites are given in the plate's axes."
        )
