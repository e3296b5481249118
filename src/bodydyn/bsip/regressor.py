"""The linear equations of a trial: measured - prior's prediction = columns @ unknowns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from bodydyn.arrays import Array
from bodydyn.bsip.recording import Trial
from bodydyn.bsip.unknowns import Unknowns
from bodydyn.model import inertia
from bodydyn.signals.filtering import low_pass

CHUNK = 1000  # samples held at once, so that memory does not grow with the recording
CREEP = 0.01  # rad/s, below which Coulomb friction fades


@dataclass(frozen=True, eq=False)
class Rows:
    """The usable samples of one stretch of a trial."""

    columns: Array
    """(samples, channels, unknowns)."""
    misfit: Array
    """(samples, channels): measured, less the prior's prediction."""


class Regressor:
    def __init__(self, unknowns: Unknowns, cutoff: float) -> None:
        self.unknowns, self._cutoff = unknowns, cutoff
        body = unknowns.body
        self._data = body.model.createData()
        selections = [np.eye(6, body.model.nv)] * unknowns.wrench
        self._channels = np.vstack(selections + [body.coupling.T] * unknowns.torques)

        # From the segments' unknowns, and in a last column the prior, to pinocchio's bodies.
        self._bodies = np.zeros((10 * (body.model.njoints - 1), 10 * len(unknowns.segments) + 1))
        priors = body.link_parameters | {link.link: link.prior for link in unknowns.links}
        for link, prior in priors.items():
            rows, to_joint = self._placed(link)
            self._bodies[rows, -1] += to_joint @ prior
        for i, segment in enumerate(unknowns.segments):
            rows, to_joint = self._placed(segment.link)
            self._bodies[rows, 10 * i : 10 * i + 10] = to_joint @ segment.scale

    def _placed(self, link: str) -> tuple[slice, Array]:
        frame = self.unknowns.body.frame(link)
        rows = slice(10 * (frame.parentJoint - 1), 10 * frame.parentJoint)
        return rows, inertia.frame_map(frame.placement.homogeneous)

    def stretches(self, trial: Trial, loaded: bool, parts: int) -> Iterator[tuple[int, Rows]]:
        """The trial's rows in time order, each with the part, of `parts`, that it falls in."""
        usable = np.flatnonzero(trial.usable)
        margin = round(3 * trial.rate / self._cutoff)
        part_of = np.zeros(len(trial.usable), int)
        part_of[usable] = np.arange(len(usable)) * parts // len(usable)
        for first in range(usable[0], usable[-1] + 1, CHUNK):
            window = slice(max(first - margin, 0), first + CHUNK + margin)
            own = usable[(usable >= first) & (usable < first + CHUNK)]
            columns, misfit = self._equations(trial, window, loaded)
            for part in np.unique(part_of[own]):
                keep = own[part_of[own] == part] - window.start
                yield int(part), Rows(columns[keep], misfit[keep])

    def _equations(self, trial: Trial, window: slice, loaded: bool) -> tuple[Array, Array]:
        unknowns, body = self.unknowns, self.unknowns.body
        rates = trial.velocities[window]
        states = zip(
            body.configuration(trial.positions[window]),
            rates @ body.coupling.T,
            trial.accelerations[window] @ body.coupling.T,
        )
        rigid = np.array(
            [
                self._channels @ pin.computeJointTorqueRegressor(body.model, self._data, *state)
                for state in states
            ]
        )
        rigid = low_pass(rigid @ self._bodies, trial.rate, self._cutoff)

        columns = np.zeros((*rigid.shape[:2], unknowns.count))
        columns[..., unknowns.with_prior] = rigid[..., :-1]
        if not loaded:
            columns[..., unknowns.of_payload] = 0.0
        if unknowns.torques:
            joints = np.arange(len(body.joints))
            for block, shape in (
                (unknowns.viscous, rates),
                (unknowns.coulomb, np.tanh(rates / CREEP)),
            ):
                filtered = low_pass(shape, trial.rate, self._cutoff)
                columns[:, 6 * unknowns.wrench + joints, block.start + joints] = filtered
        columns[..., unknowns.offsets] = np.eye(columns.shape[1])
        if unknowns.wrench:
            # To first order, a wrench that is late by the lag reads less by lag × its slope.
            columns[:, :6, unknowns.lag.start] = -trial.slopes[window, :6]
        return columns, trial.measured[window] - rigid[..., -1]
