"""Telling when a sensor is at rest, which is when its gyroscope reads only its bias."""

import numpy as np

from bodydyn.arrays import Array

MEMORY = 0.3  # s
LEAST_REST = 1.0  # s
QUIET = np.array([0.3, 0.02])  # m/s² and rad/s from the recent mean
SLOWEST_TURN = 0.002  # rad/s: a steadier turn than this is taken for bias


class RestDetector:
    def __init__(self, readings: Array) -> None:
        self._mean, self._quiet_for = readings.copy(), np.zeros(len(readings))

    def update(self, interval: float, readings: Array, biases: Array, bias_sigmas: Array) -> Array:
        """Which sensors are at rest, given their gyroscopes' (sensors, 3) estimated biases."""
        self._mean += min(1.0, interval / MEMORY) * (readings - self._mean)
        steady = np.abs(readings - self._mean).reshape(-1, 2, 3).max(axis=2) < QUIET
        unmoved = np.abs(self._mean[:, 3:] - biases) < 3 * bias_sigmas + SLOWEST_TURN
        quiet = steady.all(axis=1) & unmoved.all(axis=1)
        self._quiet_for = np.where(quiet, self._quiet_for + interval, 0.0)
        return self._quiet_for > LEAST_REST
