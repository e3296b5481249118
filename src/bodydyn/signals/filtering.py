"""Filtering without lag."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.signals.series import Series


def low_pass(values: Array, rate: float, cutoff: float) -> Array:
    """A fourth-order Butterworth filter, forwards and backwards along the first axis."""
    from scipy.signal import butter, sosfiltfilt

    if cutoff >= 0.5 * rate:
        return values
    padding = min(len(values) - 1, round(3 * rate / cutoff))
    return sosfiltfilt(butter(4, cutoff, fs=rate, output="sos"), values, axis=0, padlen=padding)


def smoothed(series: Series, cutoff: float) -> Series:
    """Resampled evenly at its usual step, and low-passed there so that nothing aliases later."""
    step = max(float(np.median(np.diff(series.times))), 0.25 / series.rate)
    times = series.times[0] + step * np.arange(int(series.duration / step + 1e-6) + 1)
    return Series(times, low_pass(series.at(times), 1 / step, cutoff))


def derivative(series: Series) -> Series:
    """Central differences."""
    return Series(series.times, np.gradient(series.values, series.times - series.times[0], axis=0))


def correlation_length(values: Array) -> float:
    """How many samples of (samples, channels) noise are worth one independent sample."""
    count = len(values)
    spectrum = np.abs(np.fft.rfft(values, 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(spectrum.sum(axis=1))[:count]
    if covariance[0] <= 0:
        return 1.0
    first_negative = np.argmax(np.append(covariance, -1.0) < 0)
    return max(1.0, 2 * float(covariance[:first_negative].sum() / covariance[0]) - 1)
