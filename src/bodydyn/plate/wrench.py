"""What follows from a plate's wrench alone."""

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array, rms_length

LEAST_LOAD = 20.0  # N


def centre_of_pressure(wrench: ArrayLike, least_load: float = LEAST_LOAD) -> Array:
    """(..., 2) x and y on the top surface, from (..., 6) wrenches. NaN below `least_load` N."""
    values = np.asarray(wrench, dtype=float)
    load = np.where(values[..., 2] >= least_load, values[..., 2], np.nan)
    return np.stack([-values[..., 4] / load, values[..., 3] / load], axis=-1)


def cop_error(wrench: Array, reference: Array) -> float:
    """The RMS distance between the centres of pressure of two wrenches, where well loaded."""
    enough = max(LEAST_LOAD, 0.2 * reference[:, 2].max())
    errors = centre_of_pressure(wrench) - centre_of_pressure(reference, enough)
    errors = errors[np.isfinite(errors[:, 0])]
    return rms_length(errors) if len(errors) else np.nan
