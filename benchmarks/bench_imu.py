"""The IMU filter's speed beside VQF's, and how the smoother's time and memory grow."""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from vqf import VQF, PyVQF

from bodydyn import imu
from bodydyn.report.page import render_text

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support import lower_body
from support.reference_arm import BODY, MOUNTS, Run, simulate

SECONDS = 30.0


def timed(job: Callable[[], object], rounds: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return min(once() for _ in range(rounds))


def sample_by_sample(tracker: Callable[[], imu.Tracker], run: Run) -> None:
    live = tracker()
    for row, stamp in enumerate(run.times.tolist()):
        for link, own in run.imus.items():
            live.add(link, stamp, own.values[row])


def by_vqf(kind: type, run: Run) -> None:
    """It gives each sensor's orientation alone: no joints, no heading, no uncertainty."""
    for own in run.imus.values():
        peer = kind(0.01)
        for row in own.values:
            peer.update(row[3:], row[:3])
            peer.getQuat6D()


def filters() -> None:
    arm, (person, dance) = simulate(0, MOUNTS, SECONDS - 2), lower_body.simulate(0, SECONDS)
    table = [("Times real time", "Recorded", "Sample by sample", "VQF in C++", "VQF in Python")]
    for name, body, run, settings in (
        ("Arm, 3 IMUs", BODY, arm, imu.Settings()),
        ("Floating legs, 7 IMUs", person, dance, imu.Settings(floating_base=True)),
    ):
        tracker = partial(imu.Tracker, body, list(run.imus), run.start, settings)
        jobs = (
            partial(imu.estimate, body, run.imus, run.start, settings),
            partial(sample_by_sample, tracker, run),
            partial(by_vqf, VQF, run),
            partial(by_vqf, PyVQF, run),
        )
        table.append((name, *(f"{SECONDS / timed(job):.1f}" for job in jobs)))
    print(f"\n{render_text(table)}")


def smoother() -> None:
    table = [("Smoothed, 3 IMUs", "s", "Times the filter's", "Peak MB")]
    for seconds in (60, 120, 240, 480):
        run = simulate(0, MOUNTS, seconds - 2)
        job = partial(imu.estimate, BODY, run.imus, run.start)
        live, smooth = timed(job, 1), timed(partial(job, smooth=True), 1)
        tracemalloc.start()
        job(smooth=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        table.append(
            (f"{seconds} s", *(f"{v:.1f}" for v in np.array([smooth, smooth / live, peak / 1e6])))
        )
    print(f"\n{render_text(table)}")


if __name__ == "__main__":
    imu.warm_up()
    filters()
    smoother()
