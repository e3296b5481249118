"""A calibration's outcome in a sentence, and as plain values."""

from typing import Any

import numpy as np

from bodydyn.plate import Depth, Gain
from bodydyn.plate.gain import Estimate
from bodydyn.workflows.plate.jobs import Outcome


def sentence(outcome: Outcome) -> str:
    result = outcome.result
    if isinstance(result, Gain):
        low, high = result.gain.interval()
        finding = (
            f"The gain from {len(outcome.entries)} steps is {result.gain.value:.6g} "
            f"(95 %: {low:.6g} to {high:.6g})."
        )
    elif isinstance(result, Depth):
        finding = (
            f"The surface is {1e3 * result.depth:.2f} ± {1e3 * result.error:.2f} mm above the "
            "origin of the moments."
        )
    else:
        finding = (
            f"Recalibrated from {len(result.site_errors)} sites, with the {result.model} model."
        )
        if np.isfinite(result.raw_cop_error):
            finding += f" The centre-of-pressure error was {1e3 * result.raw_cop_error:.1f} mm."
        if np.isfinite(held_out := result.held_out_cop_error):
            finding += f" It is {1e3 * held_out:.1f} mm at sites left out of the fit."
        if held_out > result.raw_cop_error + 1e-4:
            finding += " That is worse than before."
    return " ".join([finding, *result.notes])


def values(outcome: Outcome) -> dict[str, Any]:
    """What was found on the way to the calibration, in SI units."""
    result = outcome.result
    found: dict[str, Any] = {"method": outcome.method, "notes": list(result.notes)}
    if isinstance(result, Gain):
        names = ("gain", "slope", "intercept", "noise", "freedom")
        found |= {name: _estimate(getattr(result, name)) for name in names}
        return found | {"places": [vars(place) for place in result.places]}
    if isinstance(result, Depth):
        return found | {
            "depth": result.depth,
            "error": result.error,
            "points": result.points.tolist(),
        }
    if outcome.method == "load_cell":
        found |= {"angles": result.angles.tolist(), "lag": outcome.lag}
    return found | {
        "model": result.model,
        "sites": places(outcome),
        "raw_cop_error": result.raw_cop_error,
        "held_out_cop_error": result.held_out_cop_error,
        "site_errors": result.site_errors.tolist(),
        "suspect_sites": [site + 1 for site in result.suspects],
        "model_errors": result.model_errors,
    }


def places(outcome: Outcome) -> list[list[float]]:
    """Each site's position, in the order that a recalibration numbers them."""
    if outcome.method == "weights":
        return [
            [*xy, 0.0]
            for xy in dict.fromkeys(tuple(e.position[:2].tolist()) for e in outcome.entries)
        ]
    return [entry.position.tolist() for entry in outcome.entries if entry.kind == "site"]


def _estimate(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "error": estimate.error, "interval": list(estimate.interval())}
