"""Samples from unsynchronised IMUs in, estimates out."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array, finite
from bodydyn.errors import InputError, unknown
from bodydyn.imu.chain import Chain
from bodydyn.imu.filter import Estimate, Filter
from bodydyn.imu.settings import Settings
from bodydyn.model.body import GRAVITY, Body, by_joint
from bodydyn.signals.series import Series

LONGEST_GAP = 0.25  # s; the filter starts afresh after a longer one
LONGEST_WAIT = 5.0  # s of one sensor's samples kept while another is silent


class Tracker:
    """Estimates at the stamps of the first IMU, as soon as every other has caught up."""

    def __init__(
        self,
        body: Body,
        links: Sequence[str],
        start: Mapping[str, float] | None = None,
        settings: Settings | None = None,
    ) -> None:
        """`start` has the joints' first positions, zero where left out.

        A joint that gravity does not show, such as a vertical first axis, is known from it alone.
        """
        self._settings = settings or Settings()
        self._chain = Chain(body, links, self._settings.floating_base)
        self._joints = by_joint(body.joints, start or {})
        self._queues: dict[str, deque[tuple[float, Array]]] = {link: deque() for link in links}
        self._newest = dict.fromkeys(links, -np.inf)
        self._filter: Filter | None = None
        self._time = -np.inf
        self.restarts = 0
        """How many gaps have made the filter start afresh from its last joint positions."""

    def add(self, link: str, time: float, reading: ArrayLike) -> list[Estimate]:
        """`reading` is the specific force in m/s², then the angular velocity in rad/s."""
        if link not in self._queues:
            raise unknown("IMU on link", link, self._queues)
        values = finite(f"The reading of '{link}'", reading, (6,))
        if not time > self._newest[link]:
            raise InputError(f"The stamps of '{link}' repeat or go back, at {time:.3f} s.")
        queue, self._newest[link] = self._queues[link], time
        queue.append((time, values))
        while len(queue) > 2 and time - queue[0][0] > LONGEST_WAIT:
            queue.popleft()

        estimates = []
        lead, *others = self._queues.values()
        while lead and lead[0][0] <= min(self._newest.values()):
            instant, first = lead.popleft()
            rest = [_interpolated(other, instant) for other in others]
            if all(value is not None for value in rest):
                estimates += self._step(instant, np.array([first, *rest]))
        return estimates

    def _step(self, time: float, readings: Array) -> list[Estimate]:
        interval, self._time = time - self._time, time
        if self._filter is not None and interval <= LONGEST_GAP:
            estimate = self._filter.step(time, readings)
            self._joints = estimate.positions
            return [estimate]
        self.restarts += self._filter is not None
        self._filter = None
        for link, force in zip(self._queues, np.linalg.norm(readings[:, :3], axis=1)):
            if not 0.5 * GRAVITY < force < 1.5 * GRAVITY:
                raise InputError(
                    f"'{link}' reads {force:.2f} where gravity is 9.81. Give accelerations in "
                    "m/s² with gravity included, and start nearly at rest."
                )
        self._filter = Filter(self._chain, self._settings, self._joints, time, readings)
        return []


def _interpolated(queue: deque[tuple[float, Array]], time: float) -> Array | None:
    """The reading at `time`, dropping older samples. None before the first and within a gap."""
    while len(queue) > 1 and queue[1][0] <= time:
        queue.popleft()
    start, before = queue[0]
    if start >= time:
        return before if start == time else None
    end, after = queue[1]
    if end - start > LONGEST_GAP:
        return None
    return before + (time - start) / (end - start) * (after - before)


def reconstruct(
    body: Body,
    recordings: Mapping[str, Series],
    start: Mapping[str, float] | None = None,
    settings: Settings | None = None,
) -> list[Estimate]:
    """What a `Tracker` gives live, for whole recordings by link. Rows with NaN are left out."""
    tracker = Tracker(body, list(recordings), start, settings)
    complete = {link: series.complete() for link, series in recordings.items()}
    samples = [(t, link, row) for link, s in complete.items() for t, row in zip(s.times, s.values)]
    samples.sort(key=lambda sample: sample[0])
    return [estimate for t, link, row in samples for estimate in tracker.add(link, t, row)]
