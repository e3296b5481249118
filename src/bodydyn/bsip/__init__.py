"""Identifying the inertial parameters of a body's segments."""

from bodydyn.bsip.excitation.brief import Brief, Excitation
from bodydyn.bsip.excitation.design import excite
from bodydyn.bsip.identification import identify
from bodydyn.bsip.options import Options
from bodydyn.bsip.recording import Recording
from bodydyn.bsip.result import BaseParameters, FitError, Identification, Payload, Validation
from bodydyn.bsip.torques import joint_torques

__all__ = [
    "BaseParameters",
    "Brief",
    "Excitation",
    "FitError",
    "Identification",
    "Options",
    "Payload",
    "Recording",
    "Validation",
    "excite",
    "identify",
    "joint_torques",
]
