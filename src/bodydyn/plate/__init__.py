"""Recalibrating a force plate in place."""

from bodydyn.plate.calibration import Calibration
from bodydyn.plate.recalibration import Recalibration, recalibrate
from bodydyn.plate.site import Site
from bodydyn.plate.wrench import centre_of_pressure

__all__ = ["Calibration", "Recalibration", "Site", "centre_of_pressure", "recalibrate"]
