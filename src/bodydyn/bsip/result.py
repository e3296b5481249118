"""What an identification returns."""

from dataclasses import astuple, dataclass
from math import isnan

from bodydyn.arrays import Array


@dataclass(frozen=True)
class FitError:
    """RMS errors against the filtered measurements. NaN for a signal that was not used."""

    force_rms: float
    """N, of the vector's length."""
    moment_rms: float
    """N·m, of the vector's length, about the root link's origin."""
    torque_rms: float
    """N·m, over all joints."""


@dataclass(frozen=True, eq=False)
class Payload:
    link: str
    includes_link: bool
    """Without a baseline the two cannot be told apart, and the figures are of both together."""
    mass: float
    mass_sigma: float
    centre: Array
    """m, in the link's frame."""


@dataclass(frozen=True, eq=False)
class Identification:
    """A physically consistent model, with the evidence for it."""

    urdf: str
    """The prior's URDF with new inertials, the payload in its link, and new friction."""
    links: list[str]
    parameters: Array
    """(links, 10) in each link's frame; see `model.inertia`."""
    covariance: Array
    """Of the flattened parameters."""
    data_share: Array
    """(links, 10): the share of the prior's variance that the data removed."""
    viscous: Array
    """Per joint, as `coulomb` and `torque_offset`; empty when torques were not used."""
    coulomb: Array
    torque_offset: Array
    wrench_lag: float
    """s by which the wrench is later than the motion; NaN when it was not used."""
    prior_error: FitError
    """Of the URDF as it is, with nothing fitted but the wrench's zero."""
    held_out_error: FitError
    """Of the same fit on four fifths of the time, tested on the rest, each fifth in turn."""
    payload: Payload | None
    warnings: list[str]

    def summary(self) -> str:
        """The evidence and the payload, in a few sentences."""
        signals = (("force", "N"), ("moment", "N·m"), ("torque", "N·m"))
        errors = [
            f"{name} {before:.3g} to {after:.3g} {unit}"
            for (name, unit), before, after in zip(
                signals, astuple(self.prior_error), astuple(self.held_out_error)
            )
            if not isnan(before)
        ]
        sentences = [f"RMS error from the URDF to the result, held out: {', '.join(errors)}."]
        if load := self.payload:
            mass = f"{load.mass:.3f} ± {load.mass_sigma:.3f} kg"
            sentences.append(
                f"'{load.link}' and any payload together: {mass}; a baseline would part them."
                if load.includes_link
                else f"Payload on '{load.link}': {mass}."
            )
        return " ".join(sentences + self.warnings)
