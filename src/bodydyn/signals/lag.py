"""The lag between two instruments that feel the same thing in different axes."""

from collections.abc import Sequence

import numpy as np

from bodydyn.arrays import Array


def find_lag(pairs: Sequence[tuple[Array, Array]], most: int) -> float:
    """By how many samples, up to `most`, the second of each (samples, channels) pair is later.

    At each lag the second is fitted by any affine function of the first. A steady circular
    motion fits at every lag, so the answer is 0 unless another is better beyond chance.
    """
    misfit, size = np.sum([_misfits(first, second, most) for first, second in pairs], axis=0)
    count = sum(len(first) - 2 * most for first, _ in pairs)
    good = misfit <= max(misfit.min(), 0) * (1 + 6 / np.sqrt(count)) + 1e-11 * size.max()
    lags = np.arange(-most, most + 1)
    nearest = np.argmin(np.where(good, np.abs(lags), np.inf))
    valleys = np.cumsum(~good)
    valley = np.flatnonzero(good & (valleys == valleys[nearest]))
    if valley[0] == 0 or valley[-1] == 2 * most:
        return float(lags[nearest])
    best = valley[np.argmin(misfit[valley])]
    before, at, after = misfit[best - 1 : best + 2]
    return float(lags[best] + 0.5 * (before - after) / (before - 2 * at + after))


def _misfits(first: Array, second: Array, most: int) -> tuple[Array, Array]:
    """The residual and the total sum of squares at each lag."""
    count, lags = len(first) - 2 * most, 2 * most + 1
    fixed, sliding = first[most : most + count].T.copy(), second.T.copy()
    fixed -= fixed.mean(axis=1, keepdims=True)
    sliding -= sliding.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(fixed @ fixed.T)
    basis = (vectors / np.sqrt(values + 1e-14 * values[-1] + 1e-200)).T @ fixed
    size = 1 << (len(second) - 1).bit_length()
    spectra = np.fft.rfft(basis, size).conj()[:, None] * np.fft.rfft(sliding, size)
    explained = np.sum(np.fft.irfft(spectra)[..., :lags] ** 2, axis=(0, 1))

    def window_sums(signal: Array) -> Array:
        changes = np.cumsum(signal[:, count:] - signal[:, : lags - 1], axis=1)
        return signal[:, :count].sum(axis=1, keepdims=True) + np.pad(changes, ((0, 0), (1, 0)))

    total = np.sum(window_sums(sliding**2) - window_sums(sliding) ** 2 / count, axis=0)
    return total - explained, total
