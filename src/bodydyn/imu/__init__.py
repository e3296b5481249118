"""Joint motion from IMUs."""

from bodydyn.imu.calibration import Calibration, calibrate
from bodydyn.imu.compilation import warm_up
from bodydyn.imu.mounting import Mounting
from bodydyn.imu.offline import estimate, reconstruct
from bodydyn.imu.placement import Placement, place
from bodydyn.imu.result import Estimate, Motion, Status
from bodydyn.imu.scores import warped_distance
from bodydyn.imu.separation import Separation, separate
from bodydyn.imu.separator import Separator
from bodydyn.imu.settings import Settings
from bodydyn.imu.tracker import Tracker

__all__ = [
    "Calibration",
    "Estimate",
    "Motion",
    "Mounting",
    "Placement",
    "Separation",
    "Separator",
    "Settings",
    "Status",
    "Tracker",
    "calibrate",
    "estimate",
    "place",
    "reconstruct",
    "separate",
    "warm_up",
    "warped_distance",
]
