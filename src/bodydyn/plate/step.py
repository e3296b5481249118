"""The step that a weight makes when it is lifted off a plate, or put on."""

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array
from bodydyn.errors import InsufficientDataError
from bodydyn.signals.series import Series

BLOCK = 0.1  # s: whole periods of mains hum at 50 and at 60 Hz
LEAST_BLOCKS = 6
_ADVICE = "Record about 6 s, and lift the weight off half way, with nothing else on the plate."


def find_step(times: ArrayLike, signal: ArrayLike) -> Array:
    """The higher plateau less the lower, with a steady drift removed.

    `signal` is (samples,) of the vertical channel, or (samples, 6) of wrenches, whose Fz decides.
    """
    values = np.asarray(signal, dtype=float)
    series = Series(np.asarray(times), values[:, None] if values.ndim == 1 else values)
    vertical = 2 if series.values.shape[1] == 6 else 0
    series = series.where(np.isfinite(series.values[:, vertical]))
    size = max(1, round(BLOCK * series.rate))
    count = len(series) // size
    if count < 2 * LEAST_BLOCKS:
        raise InsufficientDataError(f"The recording lasts only {series.duration:.1f} s. {_ADVICE}")
    columns = np.column_stack([series.times - series.times[0], series.values])
    blocks = columns[: count * size].reshape(count, size, -1).mean(axis=1)
    first, second = _plateaus(blocks[:, 1 + vertical])

    both = np.concatenate([first, second])
    design = np.column_stack([np.isin(both, second), blocks[both, 0], np.ones(len(both))])
    step = np.linalg.pinv(design)[0] @ blocks[both, 1:]
    return (step * np.sign(step[vertical])).reshape(values.shape[1:])


def _plateaus(levels: Array) -> tuple[Array, Array]:
    """The blocks of the longest steady run, and of the longest at a clearly different level."""
    changes = np.diff(levels)
    drift = np.median(changes)
    surprise = np.abs(changes - drift)
    tolerance = 6 * np.median(surprise) + 1e-4 * np.ptp(levels)
    runs = np.split(np.arange(len(levels)), np.flatnonzero(surprise > tolerance) + 1)
    runs = sorted((run for run in runs if len(run) >= LEAST_BLOCKS), key=len, reverse=True)
    level = levels - drift * np.arange(len(levels))
    for run in runs[1:]:
        if abs(level[run].mean() - level[runs[0]].mean()) > max(5 * tolerance, 0.2 * np.ptp(level)):
            # The ends may still hold ringing, or the first touch of a hand.
            return runs[0][2:-1], run[2:-1]
    raise InsufficientDataError(f"The recording has no step between two steady levels. {_ADVICE}")
