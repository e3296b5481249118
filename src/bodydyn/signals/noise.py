"""How much of a noisy signal is independent."""

import numpy as np

from bodydyn.arrays import Array


def correlation_length(values: Array) -> float:
    """How many samples of (samples, channels) noise are worth one independent sample."""
    count = len(values)
    spectrum = np.abs(np.fft.rfft(values, 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(spectrum.sum(axis=1))[:count]
    if covariance[0] <= 0:
        return 1.0
    first_negative = np.argmax(np.append(covariance, -1.0) < 0)
    return max(1.0, 2 * float(covariance[:first_negative].sum() / covariance[0]) - 1)
