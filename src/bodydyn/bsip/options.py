"""The choices of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bodydyn.errors import InputError, unknown

METHODS = ("consistent", "published")
SIGNALS = {"wrench": ["wrench"], "torque": ["torques"], "both": ["wrench", "torques"]}
"""For each choice, the fields of a recording that it uses."""


def check_signals(choice: str | None) -> None:
    if choice is not None and choice not in SIGNALS:
        raise unknown("choice of signals", choice, SIGNALS)


@dataclass(frozen=True)
class Options:
    method: str = "consistent"
    """Or "published": Jovic's quadratic programme, which ignores the triangle inequalities."""
    weight: float | None = None
    """Of the prior. By default it is chosen by cross-validation on the fitting trials."""
    lag: float | str = "auto"
    """s by which the wrench is late, or "fit". With "auto" it is fitted too, but on a floating
    base a lag under 10 ms, or an offset under 1 % of the weight, is only reported. Either would
    move the centres of mass, and the model would then not suit the files as they are."""
    symmetric: bool = False
    """Links named as left and right are mirror images."""
    total_mass: float | None = None
    """kg of all the links that are fitted, without a payload."""
    payload_mass: float | None = None
    find_payload: bool = False
    """Try the payload on every link. On a floating base that is done whenever none is named."""
    influence: float | None = None
    """Such as 0.95: fit only the parameters that make up this share of the regressor."""
    rotor_inertia: bool = False
    effort_scale: bool = False
    """Fit each joint's ratio of the measured effort to the torque."""
    couplings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Motors that turn with a sum of joints, such as {"motor_6": {"joint_5": 1, "joint_6": 1}}."""

    @property
    def stated_lag(self) -> float:
        return 0.0 if isinstance(self.lag, str) else self.lag

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        if self.lag not in ("auto", "fit") and (
            isinstance(self.lag, str) or not abs(self.lag) < 10
        ):
            raise InputError(f"lag must be auto, fit, or under 10 s, not {self.lag}.")
        for name, most in (
            ("weight", 1e6),
            ("total_mass", 1e6),
            ("payload_mass", 1e6),
            ("influence", 1),
        ):
            if (value := getattr(self, name)) is not None and not 0 < value <= most:
                raise InputError(f"{name} must be above 0 and at most {most:g}, not {value}.")
