"""Recalibration from a plate and a load cell that each have their own rate and delay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError, InsufficientDataError
from bodydyn.plate import Recalibration, Site, recalibrate
from bodydyn.plate.layout import check_layout
from bodydyn.plate.site import check_pushing
from bodydyn.signals.filtering import smoothed
from bodydyn.signals.series import Series

CUTOFF = 10.0  # Hz: above what a person does, and it removes the noise that would bias the gains
LONGEST_LAG = 0.1  # s
LONGEST_GAP = 0.05  # s
LEAST_SECONDS = 1.0
STEADY = 5.0  # N: how much an unloaded plate's filtered force may vary


@dataclass(frozen=True, eq=False)
class SiteRecording:
    position: Array
    plate: Series
    cell: Series

    def rezeroed(self, then: Array | None, now: Array | None) -> "SiteRecording":
        """As if the plate's zero had been `now` at the time, where both zeros are known."""
        if then is None or now is None:
            return self
        return replace(self, plate=Series(self.plate.times, self.plate.values - then + now))


def zero_of(plate: Series) -> Array:
    """The reading of an unloaded plate, which must be steady."""
    if len(plate) < 10:
        raise InsufficientDataError(f"Only {len(plate)} samples arrived; tare for longer.")
    variation = smoothed(plate, CUTOFF).values[:, :3].std(axis=0).max()
    if variation > STEADY:
        raise InputError(
            f"The force varies by {variation:.0f} N, so the plate is not at rest. Take everything "
            "off it and tare again."
        )
    return plate.values.mean(axis=0)


def describe_site(recording: SiteRecording) -> str:
    """Check a site as soon as it is recorded, and say what it holds."""
    site = _Aligner(recording).site(0.0)
    shear = check_pushing(site, "this site")
    down = site.cell_force[:, 2]
    return f"{down.min():.0f} to {down.max():.0f} N down, {shear:.0f} N RMS sideways"


def recalibrate_recorded(
    recordings: Sequence[SiteRecording], offset: Array | None = None
) -> tuple[Recalibration, float]:
    """The calibration, and the seconds by which the cell is later than the plate."""
    from scipy.optimize import minimize_scalar

    check_layout(np.array([recording.position for recording in recordings]))
    aligners = [_Aligner(recording) for recording in recordings]

    def misfit(lag: float) -> float:
        """Of the cell's force as any linear function of the plate's, which needs no angles."""
        total = 0.0
        for aligner in aligners:
            site = aligner.site(lag)
            forces = np.column_stack([site.plate_wrench[:, :3], np.ones(len(site.cell_force))])
            fitted = forces @ np.linalg.lstsq(forces, site.cell_force, rcond=None)[0]
            total += float(np.sum((fitted - site.cell_force) ** 2))
        return total

    bounds = (-LONGEST_LAG, LONGEST_LAG)
    lag = float(minimize_scalar(misfit, bounds=bounds, method="bounded").x)
    if abs(lag) > 0.98 * LONGEST_LAG:
        raise InputError(
            f"The load cell and the plate are over {LONGEST_LAG} s apart, or do not feel the same "
            "push. Stamp both from one clock, and record the sites again."
        )
    return recalibrate([aligner.site(lag) for aligner in aligners], offset), lag


class _Aligner:
    """Both instruments, filtered alike, at instants that stay covered whatever the lag."""

    def __init__(self, recording: SiteRecording) -> None:
        plate, cell = recording.plate.complete(), recording.cell.complete()
        times = np.arange(plate.times[0], plate.times[-1], 0.005) if len(plate) else plate.times
        margin = LONGEST_LAG + 1 / CUTOFF
        gap = max(LONGEST_GAP, 2.5 / max(min(plate.rate, cell.rate), CUTOFF))
        self._times = times[plate.covers(times, gap, margin) & cell.covers(times, gap, margin)]
        if len(self._times) * 0.005 < LEAST_SECONDS:
            raise InsufficientDataError(
                f"The plate and the load cell overlap for only {len(self._times) * 0.005:.1f} s "
                "without gaps. Record the site for at least 2 s, with both stamped from one clock."
            )
        self._position, self._cell = recording.position, smoothed(cell, CUTOFF)
        self._wrench = smoothed(plate, CUTOFF).at(self._times)

    def site(self, lag: float) -> Site:
        return Site(self._position, self._wrench, self._cell.at(self._times + lag))
