"""What an identification returns."""

from dataclasses import astuple, dataclass, field
from math import isnan

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import listing
from bodydyn.signals.series import Series

NINETY_FIVE = 1.96  # standard deviations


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
    ranking: dict[str, float] = field(default_factory=dict)
    """If it was searched for: the links, likeliest first, each with its probability."""


@dataclass(frozen=True)
class Total:
    """kg."""

    value: float
    sigma: float


@dataclass(frozen=True, eq=False)
class BaseParameters:
    """The fewest combinations of the standard parameters that explain the recordings."""

    standard: list[str]
    leaders: list[int]
    """For each, the standard parameter that the others are grouped on."""
    matrix: Array
    """From the standard parameters to these."""
    values: Array
    sigma: Array
    prior: Array
    least_squares: Array
    """Without the prior or any constraint."""

    @property
    def names(self) -> list[str]:
        return [self.standard[leader] for leader in self.leaders]

    @property
    def expressions(self) -> list[str]:
        def term(factor: float, name: str) -> str:
            size = f"{abs(factor):.6g} ".removeprefix("1 ")
            return f" {'+' if factor > 0 else '-'} {size}{name}"

        return [
            self.standard[leader]
            + "".join(term(row[i], self.standard[i]) for i in np.flatnonzero(row) if i != leader)
            for leader, row in zip(self.leaders, self.matrix)
        ]

    @property
    def relative_deviations(self) -> Array:
        """In per cent."""
        return 100 * self.sigma / np.maximum(np.abs(self.values), 1e-12)

    @property
    def intervals(self) -> Array:
        """(parameters, 2), at 95 %."""
        return self.values[:, None] + NINETY_FIVE * np.outer(self.sigma, [-1, 1])


@dataclass(frozen=True, eq=False)
class Prediction:
    """Of one trial's channels: the wrench as in `FitError`, then the joints' torques."""

    name: str
    channels: list[str]
    measured: Series
    prior: Series
    identified: Series


@dataclass(frozen=True, eq=False)
class Validation:
    """On trials that took no part in the fit."""

    prior: FitError
    identified: FitError
    model_alone: FitError
    """Without what its file cannot hold: offsets, lag, rotors, couplings and effort scales."""
    prior_raw_torque_rms: float
    """Against the unfiltered torques, as the next."""
    identified_raw_torque_rms: float
    predictions: list[Prediction]


@dataclass(frozen=True, eq=False)
class Identification:
    """A physically consistent model, with the evidence for it."""

    urdf: str
    """The prior's URDF or .osim text with new inertials, any payload in its link, and friction."""
    links: list[str]
    parameters: Array
    """(links, 10) in each link's frame; see `model.inertia`."""
    covariance: Array
    """Of the flattened parameters."""
    data_share: Array
    """(links, 10): the share of the prior's variance that the data removed."""
    viscous: Array
    """Per drive, as `coulomb`; NaN for a joint without a sensor, and empty without torques."""
    coulomb: Array
    torque_offset: Array
    """Per joint."""
    wrench_lag: float
    """s by which the wrench was taken to be later than the motion; NaN when it was not used."""
    prior_error: FitError
    """Of the prior as it is, with nothing fitted but a fixed wrench sensor's zero."""
    held_out_error: FitError
    """Of the same fit on four fifths of the time, tested on the rest, each fifth in turn."""
    payload: Payload | None
    warnings: list[str]
    lag_left: float
    """s of further lag that the data show, and that was not corrected; see `Options.lag`."""
    offset_left: Array
    """Likewise, of `wrench_offset`."""
    prior: Array
    """(links, 10), as repaired."""
    depends_on_prior: Array
    """(links, 10): where the prior's error is most of the uncertainty, or little is known."""
    mass: Total
    """Of `links`, with any payload."""
    added_mass: Total | None
    """Of the links that an earlier result lacks, such as an exoskeleton's."""
    base: BaseParameters
    without_influence: list[str]
    """By the 95 % rule: m is a link's mass, cx its centre, and xx or xy its spread about that."""
    weight: float
    drives: list[str]
    """The joints, then any coupled motors."""
    rotor_inertia: Array
    """Per drive; empty unless asked for, as `effort_scale`, which is per joint."""
    effort_scale: Array
    wrench_offset: Array
    """The wrench's zero, in its own frame, beyond what plates read while they were empty."""
    validation: Validation | None

    @property
    def intervals(self) -> Array:
        """(links, 10, 2), at 95 %."""
        sigma = np.sqrt(np.abs(np.diag(self.covariance))).reshape(-1, 10, 1)
        return self.parameters[..., None] + NINETY_FIVE * sigma * [-1, 1]

    def summary(self) -> str:
        """The evidence and the payload, in a few sentences."""
        signals, test = (("force", "N"), ("moment", "N·m"), ("torque", "N·m")), self.validation
        pair = (test.prior, test.identified) if test else (self.prior_error, self.held_out_error)
        errors = [
            f"{name} {before:.3g} to {after:.3g} {unit}"
            for (name, unit), before, after in zip(signals, *map(astuple, pair))
            if not isnan(before)
        ]
        evidence = f"RMS error from the prior to the result, held out: {', '.join(errors)}."
        return " ".join([evidence, *self.loads(), *self.warnings])

    def loads(self) -> list[str]:
        """Sentences on the payload, and on what is worn."""
        sentences = []
        if load := self.payload:
            mass = f"{load.mass:.3f} ± {load.mass_sigma:.3f} kg"
            sentences.append(
                f"'{load.link}' and any payload together: {mass}; a baseline would part them."
                if load.includes_link
                else f"Payload on '{load.link}': {mass}."
            )
            if others := [f"{link} ({p:.0%})" for link, p in load.ranking.items() if p > 0.01]:
                sentences.append(f"Where it may be: {listing(others, 5)}.")
        if added := self.added_mass:
            sentences.append(
                f"What was added weighs {added.value:.2f} ± {added.sigma:.2f} kg. How that "
                "divides among its links depends on the prior."
            )
        return sentences
