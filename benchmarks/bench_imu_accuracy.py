"""The simulated arm's errors, sigmas and source separation, over more seeds than the tests take."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bodydyn import imu
from bodydyn.arrays import Array
from bodydyn.report.page import render_text
from bodydyn.signals import Series

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.reference_arm import BODY, calibrated, followed, mounting_errors, rms, simulate

SEEDS = range(2000, 2050)
FEW = SEEDS[:10]
TIP, TWO, BASE = ["tip_imu"], ["upper_imu", "tip_imu"], ["base_imu", "tip_imu"]


def worst_joint(links: list[str], mounted: bool, seed: int) -> list[float]:
    errors = mounting_errors(seed) if mounted else None
    known = calibrated(seed, links, errors).mountings if mounted else None
    run = simulate(seed, links, errors=errors)
    return [rms(followed(run, calibration=known, smooth=own)[0]).max() for own in (False, True)]


def pooled(links: list[str], slower: float, smooth: bool, seed: int) -> tuple[Array, ...]:
    run = simulate(seed, links, slower=slower, errors=mounting_errors(seed), scale=0.005)
    return followed(run, since=0, smooth=smooth)


def first_rate(links: list[str], in_turn: bool, seed: int) -> list[tuple[float, float]]:
    run = simulate(seed, links, in_turn=in_turn)
    motion = imu.estimate(BODY, run.imus, run.start)
    rates = [imu.separate(run.imus, BODY, run.start, own).rates for own in ("tanh", "chain")]
    scores = []
    for own in (*rates, Series(motion.times, motion.velocities)):
        found, true = own.values[:, 0], np.interp(own.times, run.times, run.motion[1, :, 0])
        scores.append((rms(found - true), imu.warped_distance(found, true)))
    return scores


def angles(pool: ProcessPoolExecutor) -> None:
    table = [("Worst joint's RMSE, °: median (worst)", "Live", "Smoothed")]
    for links, mounted in ((TWO, False), (BASE, False), (TIP, False), (TWO, True)):
        found = np.array([*pool.map(partial(worst_joint, links, mounted), FEW)])
        name = ", ".join(links) + ", 1° and 5 mm off, calibrated" * mounted
        table.append((name, *(f"{np.median(own):.2f} ({own.max():.2f})" for own in found.T)))
    print(f"\n{render_text(table)}")


def sigmas(pool: ProcessPoolExecutor) -> None:
    table = [("With mounting errors", "In 3σ", "Median σ", "RMSE", "Reliable", "Of those in 5°")]
    for links, slower in ((TWO, 1), (TIP, 1), (TIP, 5)):
        for smooth in (False, True):
            runs = pool.map(partial(pooled, links, slower, smooth), SEEDS if slower == 1 else FEW)
            errors, sigma, reliable = map(np.vstack, zip(*runs))
            table.append(
                (
                    ", ".join(links) + ", slow" * (slower > 1) + ", smoothed" * smooth,
                    f"{np.mean(np.abs(errors) < 3 * sigma):.1%}",
                    f"{np.median(sigma):.2f}°",
                    f"{rms(errors.ravel()):.2f}°",
                    f"{reliable.mean():.0%}",
                    f"{np.mean(np.abs(errors[reliable]) < 5):.2%}",
                )
            )
    print(f"\n{render_text(table)}")


def rates(pool: ProcessPoolExecutor) -> None:
    table = [("First joint's rate, median RMSE / DTW", "tanh", "chain", "Filter", "Its worst DTW")]
    for links, in_turn in ((TIP, False), (TWO, False), (TIP, True)):
        scores = np.array([*pool.map(partial(first_rate, links, in_turn), FEW)])
        cells = (f"{rmse:.4f} / {dtw:.4f}" for rmse, dtw in np.median(scores, axis=0))
        name = ", ".join(links) + ", one axis at a time" * in_turn
        table.append((name, *cells, f"{scores[:, 2, 1].max():.4f}"))
    print(f"\n{render_text(table)}")


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as workers:
        angles(workers)
        sigmas(workers)
        rates(workers)
