"""Identifying the inertial parameters of a body's segments."""

from bodydyn.bsip.identification import identify
from bodydyn.bsip.recording import Recording
from bodydyn.bsip.result import FitError, Identification, Payload

__all__ = ["FitError", "Identification", "Payload", "Recording", "identify"]
