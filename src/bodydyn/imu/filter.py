"""The live filter: its start, its gaps, and its recovery when it has diverged."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import listing
from bodydyn.imu import faults
from bodydyn.imu.chain import Chain
from bodydyn.imu.hypotheses import (
    CORRECTION_MEMORY,
    LOST,
    Hypothesis,
    apart,
    sigmas_of,
    spawn,
    survivors,
)
from bodydyn.imu.kernel.forward import Trace
from bodydyn.imu.kernel.state import Samples
from bodydyn.imu.merging import LONGEST_GAP
from bodydyn.imu.passes import filtered, rows_of
from bodydyn.imu.result import Motion, Status
from bodydyn.imu.start import levelled
from bodydyn.model.body import by_joint

MOST_MISFIT = 3.0
USUAL_STRAIN, MOST_STRAIN = 3.5, 15.0  # a sensor's largest error, in standard deviations
BLIND = 0.1  # rad: an offset this large would not have shown
REVIEW = 0.25  # s between looks at the rivals
TRIAL = 2.0  # s that new rivals get to settle
LONGEST_RETRY = 30.0  # s
UNWATCHED_RATE = 1.0  # rad/s at which a joint may have moved during a gap


class Steps(NamedTuple):
    """For each step, over the chain's kept joints."""

    times: Array
    positions: Array
    velocities: Array
    sigmas: Array
    doubts: Array
    consistent: Array
    blindness: Array


class Filter:
    def __init__(self, chain: Chain, start: Mapping[str, float]) -> None:
        self.chain, self._start = chain, by_joint(chain.body.joints, start)
        self._stated = np.isin(chain.names, list(start))
        self.rivals: list[Hypothesis] = []
        """The first gives the estimate."""
        self.count = self.gaps = 0
        self.start_faults: list[str] = []
        self.leaders: list[Hypothesis] | None = None
        """If this is made a list, it gets every hypothesis that has led."""
        self._settled, self._retry, self._wait = -np.inf, -np.inf, 2 * TRIAL
        self._holding_back, self._probation = False, -np.inf
        self._faded = -np.inf, np.zeros(len(chain.kept))

    def advance(self, samples: Samples) -> Steps:
        """A step for each row after the first two, which are the last two of the call before."""
        times, absent = samples.times, np.isnan(samples.readings[:, :, 0])
        gap = times[2:] - times[1:-1] > LONGEST_GAP
        returned = np.sum(absent[1:-1] > absent[2:], axis=1) > 0
        due = times[2:] // REVIEW != times[1:-1] // REVIEW
        firsts, parts = [0, *np.flatnonzero((gap | returned | due)[1:]) + 1], []
        for first, end in zip(firsts, [*firsts[1:], len(gap)]):
            own, row = rows_of(samples, first, end), first + 2
            forces = samples.readings[row, :, :3]
            if not self.rivals:
                self._begin(times[row], forces, samples.encoders[row])
            elif gap[first] or returned[first]:
                self._resume(times[row], forces, gap[first] * (times[row] - times[row - 1]))
            elif due[first]:
                self._review(times[row], forces)
            parts.append(self._run(bridged(own)))
        return parts[0] if len(parts) == 1 else Steps(*map(np.concatenate, zip(*parts)))

    def _begin(self, time: float, forces: Array, encoders: Array) -> None:
        chain, known = self.chain, np.isfinite(encoders)
        faults.check_gravity(chain.links, forces)
        guess = np.where(known, encoders, self._start[chain.kept])
        self.start_faults = list(faults.inverted_gravity(chain, guess, forces))
        # On a fixed base the joints would flip to fit, and then agree with everything at rest.
        self._holding_back = bool(self.start_faults) and not chain.model.root
        sigma = chain.settings.start_sigma
        sigmas = np.where(self._stated | known, sigma, min(3 * sigma, max(sigma, LOST)))
        sigmas[self._stated & chain.unseen] = 0.0  # its start is what it is measured from
        moved = np.abs(
            levelled(chain, guess, np.maximum(sigmas, 0.1 * ~chain.unseen), forces)[0] - guess
        )
        if (moved > 3 * sigmas + 0.1).any():
            sigmas[~chain.unseen & ~known] = np.pi
        self._enter(time, spawn(chain, guess, sigmas, np.zeros(len(guess)), forces, None, 0))

    def _resume(self, time: float, forces: Array, gap: float) -> None:
        chain, leader = self.chain, self.rivals[0]
        sigmas = np.hypot(sigmas_of(chain, leader.belief), min(UNWATCHED_RATE * gap, np.pi))
        if gap or (sigmas > LOST).any():
            self.gaps += bool(gap)
            sigmas = np.hypot(sigmas, self._spread())
            guess = leader.belief.mean[chain.joints]
            learnt = leader.belief if leader.consistent else None
            self._enter(time, spawn(chain, guess, sigmas, leader.doubt, forces, learnt, self.count))

    def _review(self, time: float, forces: Array) -> None:
        if time < self._settled:
            return
        chain, leader = self.chain, self.rivals[0]
        if len(self.rivals) > 1:
            self._faded = time, np.fmax(self._spread(), self._fading(np.array([time]))[0])
            self.rivals = survivors(chain, self.rivals)
            leader = self.rivals[0]
        if leader.consistent and np.abs(leader.correction).max() < LOST:
            self._wait = 2 * TRIAL if time > self._retry else self._wait
        elif time >= self._retry and np.isfinite(forces).any():
            guess = np.nan_to_num(leader.belief.mean[chain.joints])
            own = np.hypot(sigmas_of(chain, leader.belief), leader.correction)
            sigmas = np.where(chain.unseen, own if leader.consistent else 2 * LOST, np.pi)
            fresh = spawn(chain, guess, sigmas, leader.doubt, forces, None, self.count)
            self._enter(time, [leader, *fresh])
            if not leader.consistent:  # the more often, the likelier that the model is wrong
                self._probation = time + self._wait
            self._retry, self._wait = time + self._wait, min(2 * self._wait, LONGEST_RETRY)

    def _enter(self, time: float, rivals: list[Hypothesis]) -> None:
        diverged = bool(self.rivals) and not self.rivals[0].consistent
        self.rivals, self._settled = rivals, time + TRIAL * (len(rivals) > 1)
        for rival in rivals:
            rival.belief.misfit[1] = 0.0
            if diverged and rival.first == self.count:  # it must fit for a while to be believed
                rival.belief.misfit[0] = rival.start.misfit[0] = 2 * MOST_MISFIT

    def _spread(self) -> Array:
        joints = [rival.belief.mean[self.chain.joints] for rival in self.rivals]
        return np.max([apart(self.chain, joints[0], other) for other in joints], axis=0)

    def _fading(self, times: Array) -> Array:
        """How far off the last rivals were. The winner of a short race may still be wrong."""
        return np.exp((self._faded[0] - times[:, None]) / CORRECTION_MEMORY) * self._faded[1]

    def _run(self, samples: Samples) -> Steps:
        chain, leader = self.chain, self.rivals[0]
        before = leader.belief.mean[chain.joints].copy()
        traces = [filtered(chain, rival.belief, samples) for rival in self.rivals]
        steps = steps_of(chain, samples.times, traces[0], leader.doubt)
        # An estimate that has just been far off, by its own account, may still be.
        moved = np.abs(leader.corrected(chain, samples.times[1:], before, traces[0].means))
        np.fmax(steps.doubts, moved - 2 * steps.sigmas, out=steps.doubts)
        for rival, trace in zip(self.rivals, traces):
            rival.consistent = bool(_fits(trace)[-1])
            if rival is not leader:
                others = apart(chain, steps.positions, trace.means[:, chain.joints])
                np.fmax(steps.doubts, others, out=steps.doubts)
        np.fmax(steps.doubts, self._fading(steps.times), out=steps.doubts)
        if samples.times[2] < self._probation:
            np.fmax(steps.doubts, LOST, out=steps.doubts)
        if self._holding_back:
            steps.consistent.fill(False)
        if self.leaders is not None and self.leaders[-1:] != [leader]:
            self.leaders.append(leader)
        self.count += len(steps.times)
        return steps

    def lost_start(self) -> list[str]:
        """A sentence if joints that are measured from their start have since lost it."""
        if not self.rivals:
            return []
        chain, leader = self.chain, self.rivals[0]
        lost = chain.unseen & (leader.doubt > chain.settings.tolerance / 2) & (leader.first > 0)
        return [
            f"After a gap or a divergence, {listing(np.array(chain.names)[lost])} may be off, as "
            "no motion shows where it is. Start again from a known pose."
        ] * bool(lost.any())

    def unstated(self) -> list[str]:
        """A sentence if joints that are measured from their start have been given none."""
        names = np.array(self.chain.names)[self.chain.unseen & ~self._stated]
        return [
            f"No motion shows where {listing(names)} began. Zero is assumed and marked "
            f"unreliable; state it in the start, as {name}=0."
            for name in names[:1]
        ]

    def motion(self, steps: Steps, warnings: tuple[str, ...] = ()) -> Motion:
        """Over all of the body's joints."""
        chain, shape = self.chain, (len(steps.times), len(self._start))

        def widened(values: Array, others: Array | float) -> Array:
            if len(chain.kept) == shape[1]:
                return values
            whole = np.full(shape, others, values.dtype)
            whole[:, chain.kept] = values
            return whole

        sigmas = np.fmin(np.hypot(steps.sigmas, steps.doubts), np.pi)
        tolerances = chain.settings.tolerance * np.where(chain.sliding, 0.25, 1.0)
        blind = steps.blindness > BLIND
        status = blind[:, 0] * np.where(
            blind[:, 1], Status.FROM_START.value, Status.IN_COMBINATION.value
        )
        # To an IMU a steady glide is rest, so a slide that nothing else shows may be anywhere.
        trusted = (2 * sigmas <= tolerances) & ~(chain.sliding & blind[:, 0])
        return Motion(
            steps.times,
            widened(steps.positions, self._start),
            widened(steps.velocities, 0.0),
            widened(sigmas, np.pi),
            steps.consistent,
            widened(trusted & steps.consistent[:, None], False),
            widened(status.astype(np.uint8), Status.UNSEEN.value),
            warnings,
        )


def _fits(trace: Trace) -> Array:
    return (trace.misfits[:, 0] < MOST_MISFIT) & (trace.misfits[:, 1] < MOST_STRAIN)


def bridged(samples: Samples) -> Samples:
    """With the rows before a gap made into missing ones just before its end."""
    gaps = np.flatnonzero(samples.times[1:3] - samples.times[:2] > LONGEST_GAP)
    if not len(gaps):
        return samples
    times, readings, end = samples.times.copy(), samples.readings.copy(), gaps[-1] + 1
    times[:end], readings[:end] = times[end] - 0.01 * np.arange(end, 0, -1), np.nan
    return samples._replace(times=times, readings=readings)


def steps_of(chain: Chain, times: Array, trace: Trace, doubt: Array) -> Steps:
    """The rates are carried on from the middle of the last step to its end."""
    model, means = chain.model, trace.means
    rates = means[:, model.rates + model.root : model.last_rates]
    change = rates - means[:, model.last_rates + model.root : model.sensors]
    share = (times[2:] - times[1:-1]) / (times[2:] - times[:-2])
    return Steps(
        times[2:],
        means[:, chain.joints].copy(),
        rates + share[:, None] * change,
        # Errors that turn out larger than assumed have companions that cannot be seen.
        np.sqrt(np.abs(trace.variances))
        * np.clip(trace.misfits[:, 1:] / USUAL_STRAIN, 1.0, 1e3) ** 2,
        np.zeros(rates.shape) + doubt,
        _fits(trace),
        trace.blindness,
    )
