"""What the estimator assumes of the sensors and the body."""

from dataclasses import dataclass

from bodydyn.errors import InputError


@dataclass(frozen=True)
class Settings:
    """Standard deviations in SI units. The defaults suit consumer MEMS sensors."""

    floating_base: bool = False
    start_sigma: float = 0.1
    """rad: how well the stated start is known. A joint left out of it gets three times this."""
    gyro_noise: float = 0.0005
    """rad/s/√Hz."""
    gyro_scale: float = 0.0015
    """√s: noise in proportion to the rate."""
    gyro_bias: float = 0.01
    """rad/s, at the start."""
    gyro_drift: float = 5e-5
    """rad/s/√s."""
    accelerometer_noise: float = 0.015
    """m/s²/√Hz. Vibration is measured, and added to it."""
    accelerometer_bias: float = 0.05
    """m/s², at the start."""
    accelerometer_drift: float = 1e-3
    """m/s²/√s."""
    position_play: float = 0.005
    """m, along each axis: how far an uncalibrated sensor may be from where the model puts it."""
    rotation_play: float = 0.006
    """rad: likewise for its orientation."""
    encoder_noise: float = 0.003
    """rad or m, of each sample."""
    tolerance: float = 0.0873
    """rad: a position is reliable if two standard deviations fit in this, 5°. A sliding joint has
    a quarter as many metres."""
    soft_tissue: float = 0.0
    """rad at 1 rad/s: how far a sensor turns on skin, or a joint off its axes. People need 0.08."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < 1e3:
                raise InputError(f"The setting {name} must be from 0 to 1000, not {value}.")
