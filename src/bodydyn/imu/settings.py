"""What the estimator assumes of the sensors and the body."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Standard deviations in SI units. The defaults suit consumer MEMS sensors."""

    floating_base: bool = False
    start_sigma: float = 0.1
    """rad: how well the start pose is known."""
    gyro_noise: float = 0.0005
    """rad/s/√Hz."""
    gyro_scale: float = 0.002
    """√s: noise in proportion to the rate, which stands in for scale and alignment errors."""
    gyro_bias: float = 0.01
    """rad/s, at the start."""
    gyro_drift: float = 5e-5
    """rad/s/√s."""
    accelerometer_noise: float = 0.02
    """m/s²/√Hz."""
    accelerometer_bias: float = 0.05
    """m/s², at the start."""
    accelerometer_drift: float = 1e-3
    """m/s²/√s."""
    position_play: float = 0.005
    """m: how far a sensor may be from where the model puts it."""
    rotation_play: float = 0.02
    """rad: likewise for its orientation."""
