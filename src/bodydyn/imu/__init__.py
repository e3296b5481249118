"""Joint motion from IMUs."""

from bodydyn.imu.filter import Estimate
from bodydyn.imu.settings import Settings
from bodydyn.imu.tracker import Tracker, reconstruct

__all__ = ["Estimate", "Settings", "Tracker", "reconstruct"]
