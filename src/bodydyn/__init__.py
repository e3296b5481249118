"""A trustworthy model of one body from the sensors of a lab, and what that body can do.

The jobs are the subpackages `plate`, `bsip`, `imu` and `capacity`.
"""

from bodydyn.errors import BodydynError

__all__ = ["BodydynError"]
__version__ = "0.1.0"
