"""Each sensor's mounting and biases, from a rest in a known pose and a short motion after it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from bodydyn.arrays import Array, single_threaded
from bodydyn.errors import InputError, InsufficientDataError
from bodydyn.imu import faults
from bodydyn.imu.chain import Chain
from bodydyn.imu.hypotheses import BEATEN
from bodydyn.imu.kernel import state as at
from bodydyn.imu.kernel.state import Belief, Samples
from bodydyn.imu.merging import LONGEST_GAP
from bodydyn.imu.mounting import Mounting
from bodydyn.imu.offline import merged
from bodydyn.imu.passes import filtered, rows_of
from bodydyn.imu.rest import Rest, first_rest
from bodydyn.imu.settings import Settings
from bodydyn.model.body import Body, by_joint
from bodydyn.model.pose import inverse, least_turn
from bodydyn.signals.series import Series

POSE_SIGMA = 0.02  # rad
PLAY = np.repeat([0.04, 0.25], 3)  # m and rad: how far from its first guess a sensor may be
ACCELEROMETER_BIAS = 0.15  # m/s²
LONGEST, SEARCHED = 120.0, 12.0  # s of motion for the fit, and for choosing between headings
MOST_MISFIT = 1.5
SETTLED = 1e-3  # m or rad


@dataclass(frozen=True, eq=False)
class Calibration:
    mountings: dict[str, Mounting]
    """By link."""
    misfit: float
    """The mean squared residual over what the settings expect; under 1 is a good fit."""
    warnings: tuple[str, ...] = ()


@single_threaded
def calibrate(
    body: Body,
    recordings: Mapping[str, Series],
    pose: Mapping[str, float] | None = None,
    settings: Settings | None = None,
    *,
    encoders: Mapping[str, Series] | None = None,
    pose_sigma: float = POSE_SIGMA,
) -> Calibration:
    """The body first rests in `pose`, which is known to `pose_sigma`, and then moves every joint.

    A floating root rests as in the body's base pose. A sensor may be turned any way on its link.
    """
    if not 0 <= pose_sigma <= 0.3:
        raise InputError(f"The pose's sigma must be from 0 to 0.3 rad, not {pose_sigma}.")
    settings = settings or Settings()
    wider = max(settings.accelerometer_bias, ACCELEROMETER_BIAS)
    chain = Chain(
        body,
        list(recordings),
        replace(settings, accelerometer_bias=wider),
        None,
        list(encoders or ()),
    )
    samples = merged(chain, recordings, encoders or {})
    rest = first_rest(chain.links, samples)
    faults.check_gravity(chain.links, rest.readings[:, :3])
    joints = by_joint(body.joints, pose or {})
    joints[chain.kept] = np.where(np.isnan(rest.encoders), joints[chain.kept], rest.encoders)
    trial = _Trial(chain, samples, rest, joints, max(pose_sigma, 1e-4))
    guesses, doubted = trial.headed()
    fit = trial.fit(guesses, LONGEST, rounds=8)
    if not fit.misfit < MOST_MISFIT:
        causes = [*faults.in_degrees(chain.links, samples)] or [
            "Check each IMU's link, the floating base and the pose."
        ]
        raise InputError(f"No mounting explains the motion. {' '.join(causes)}")
    return Calibration(fit.mountings, fit.misfit, tuple(_warnings(chain, fit, doubted)))


@dataclass(frozen=True, eq=False)
class _Fit:
    mountings: dict[str, Mounting]
    cost: float
    misfit: float


class _Trial:
    def __init__(
        self, chain: Chain, samples: Samples, rest: Rest, joints: Array, pose_sigma: float
    ) -> None:
        self._whole, self._samples, self._rest = chain, samples, rest
        self._joints, self._pose_sigma = joints, pose_sigma
        self._ups = chain.up @ chain.place(joints[chain.kept])[0]

    def _guess(self, sensor: int, heading: float) -> Mounting:
        """The least turn that puts gravity where it is felt, and then `heading` about gravity."""
        up, reading, pose = self._ups[sensor], self._rest.readings[sensor], np.eye(4)
        level = Rotation.from_matrix(least_turn(reading[:3], up))
        pose[:3, :3] = (Rotation.from_rotvec(heading * up) * level).as_matrix()
        return Mounting(pose, PLAY, np.append(np.zeros(3), reading[3:]))

    def headed(self) -> tuple[dict[str, Mounting], list[str]]:
        """Guesses with the best of four headings, from the root out, and the links left in doubt.

        Rest cannot show a heading, and the fit only finds one from within an eighth of a turn.
        """
        chain, quarters = self._whole, np.pi / 2 * np.arange(4)
        order = [int(s) for s in np.argsort(chain.moved.sum(axis=1), kind="stable")]
        together = 2 if chain.model.root else 1  # a floating root's shows only beside another's
        chosen: dict[int, Mounting] = {}
        doubted = []
        for group in (order[:together], *([s] for s in order[together:])):
            inward = {
                s: own
                for s, own in chosen.items()
                if s == chain.model.anchor or (chain.moved[s] <= chain.moved[group[0]]).all()
            }
            options = [
                {s: self._guess(s, heading) for s, heading in zip(group, headings)}
                for headings in product(quarters, repeat=len(group))
            ]
            if not chain.moved[group].any():
                chosen |= options[0]
                continue
            named = ({chain.links[s]: m for s, m in (inward | own).items()} for own in options)
            fits = [self.fit(guesses, SEARCHED, rounds=3) for guesses in named]
            least = min(fit.cost for fit in fits)
            best, *rivals = (fit for fit in fits if fit.cost < least + BEATEN)
            for s in group:
                link = chain.links[s]
                found = best.mountings[link].pose
                chosen[s] = replace(self._guess(s, 0.0), pose=found.copy())
                chosen[s].pose[:3, 3] = 0.0
                turns = (_between(found, rival.mountings[link].pose)[3:] for rival in rivals)
                doubted += [link] * any(np.linalg.norm(turn) > 0.7 for turn in turns)
        return {link: chosen[s] for s, link in enumerate(chain.links)}, doubted

    def fit(self, guesses: Mapping[str, Mounting], seconds: float, rounds: int) -> _Fit:
        """Gauss-Newton: the filter finds a small change of each pose, and runs again from there."""
        whole, current = self._whole, dict(guesses)
        encoded = [name for name, own in zip(whole.names, whole.encoded) if own]
        for _ in range(rounds):
            chain = Chain(whole.body, list(current), whole.settings, current, encoded)
            belief = self._prior(chain, list(guesses.values()))
            trace = filtered(chain, belief, self._samples_of(chain, seconds))
            if not np.isfinite(belief.mean).all():
                return _Fit(current, np.inf, np.inf)
            errors, variances = map(chain.sensors, (belief.mean, np.diag(belief.covariance)))
            found = dict(zip(current, map(_corrected, chain.mountings, errors, variances)))
            current = {link: replace(own, pose=found[link].pose) for link, own in current.items()}
            if np.abs(errors[:, at.SHIFT : at.ACCELEROMETER_SCALE]).max() < SETTLED:
                break
        return _Fit(found, float(belief.misfit[1]), float(trace.misfits[:, 0].mean()))

    def _prior(self, chain: Chain, guesses: Sequence[Mounting]) -> Belief:
        """Centred on the guesses, wherever the chain has its sensors by now."""
        model, joints = chain.model, self._joints[chain.kept]
        sigmas = np.where(chain.unseen, 1e-4, self._pose_sigma)
        up = chain.up
        if model.root:  # the filter has the root wherever its anchor sensor says
            own = self._rest.readings[self._whole.links.index(chain.links[model.anchor]), :3]
            up = chain.place(joints)[0][model.anchor] @ own / np.linalg.norm(own)
        belief = chain.belief(joints, up, sigmas, None)
        for errors, now, guess in zip(chain.sensors(belief.mean), chain.mountings, guesses):
            errors[at.SHIFT : at.ACCELEROMETER_SCALE] = _between(now.pose, guess.pose)
        if model.root:  # so the root's tilt is that sensor's
            first = model.sensors + at.PER_SENSOR * model.anchor + at.TURN
            along = np.outer(own, own) / (own @ own)
            belief.covariance[first : first + 3, first : first + 3] = (
                self._pose_sigma**2 * (np.eye(3) - along) + PLAY[3] ** 2 * along
            )
        return belief

    def _samples_of(self, chain: Chain, seconds: float) -> Samples:
        """Of this chain's sensors and joints, up to the first gap."""
        times = self._samples.times
        end = np.searchsorted(times, self._rest.end + seconds)
        end = min([end, *np.flatnonzero(np.diff(times) > LONGEST_GAP) + 1])
        if times[end - 1] < self._rest.end + 2:
            raise InsufficientDataError(
                "After the rest, move every joint for ten seconds or more, with no gap in the data."
            )
        own = rows_of(self._samples, 0, int(end) - 2)
        sensors = [self._whole.links.index(link) for link in chain.links]
        return Samples(
            own.times,
            np.ascontiguousarray(own.readings[:, sensors] - [m.bias for m in chain.mountings]),
            np.ascontiguousarray(own.spans[:, sensors]),
            np.ascontiguousarray(own.encoders[:, np.isin(self._whole.kept, chain.kept)]),
        )


def _between(pose: Array, other: Array) -> Array:
    """The shift and the turn, in the first one's axes."""
    relative = inverse(pose) @ other
    return np.append(relative[:3, 3], Rotation.from_matrix(relative[:3, :3]).as_rotvec())


def _corrected(mounting: Mounting, errors: Array, variances: Array) -> Mounting:
    step, matrix = np.eye(4), np.eye(6)
    step[:3, 3] = errors[at.SHIFT : at.TURN]
    step[:3, :3] = Rotation.from_rotvec(errors[at.TURN : at.TURN + 3]).as_matrix()
    matrix[:3, :3] += np.diag(errors[at.ACCELEROMETER_SCALE : at.GYRO_MATRIX])
    matrix[3:, 3:] += errors[at.GYRO_MATRIX : at.DELAY].reshape(3, 3)
    return Mounting(
        mounting.pose @ step,
        np.sqrt(variances[at.SHIFT : at.ACCELEROMETER_SCALE]),
        matrix @ mounting.bias + errors[at.BIAS : at.SHIFT],
        matrix,
    )


def _warnings(chain: Chain, fit: _Fit, doubted: Sequence[str]) -> Iterator[str]:
    for (link, mounting), moved in zip(fit.mountings.items(), chain.moved):
        tilts = chain.model.root or (moved & ~chain.unseen).any()  # or its heading is of no account
        if tilts and (link in doubted or np.max(np.asarray(mounting.sigmas)[3:]) > PLAY[3] / 3):
            yield (
                f"The motion does not show which way '{link}' faces, so the model's way is kept. "
                "If it may face another, move the joints near it further and faster."
            )
