"""The correction of a plate's outputs."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array


@dataclass(frozen=True, eq=False)
class Calibration:
    """wrench = matrix (raw - offset). The default changes nothing."""

    matrix: Array = field(default_factory=lambda: np.eye(6))
    offset: Array = field(default_factory=lambda: np.zeros(6))
    covariance: Array | None = None
    """(36, 36), of the matrix's entries row by row. None for a plate never calibrated."""
    held_out_cop_error: float = np.nan
    """m RMS at sites left out of the fit, one at a time. NaN if too few sites remain."""

    def apply(self, wrench: ArrayLike) -> Array:
        """Correct one wrench, or (samples, 6) of them."""
        return (np.asarray(wrench, dtype=float) - self.offset) @ self.matrix.T
