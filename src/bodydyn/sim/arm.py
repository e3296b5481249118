"""The simulated arm as it really is, and how it moves."""

from importlib.resources import files

import numpy as np
import pinocchio as pin

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.model import inertia, urdf
from bodydyn.model.body import GRAVITY, Body
from bodydyn.model.pose import from_xyz_rpy

HOME = np.array([0.0, 0.5, 0.0, 1.3, 0.0, 0.7, 0.0])
IMU_LINKS = ("imu_upper_arm", "imu_forearm", "imu_hand")
PAYLOAD_LINK = "hand"
LINK_ERROR = 0.2
RAMP = 1.5  # s from rest to the full sweep


def nominal_urdf() -> str:
    return files("bodydyn.sim").joinpath("arm.urdf").read_text(encoding="utf-8")


def true_urdfs(random: np.random.Generator) -> tuple[str, str, float]:
    """The real arm without and with its payload, and the payload's mass.

    Each link's mass and principal spreads are 20 % over or under the URDF's, and its centre is
    moved by 20 % of its radius of gyration.
    """
    nominal = nominal_urdf()
    true = {}
    for link, parameters in urdf.link_parameters(urdf.parse(nominal)).items():
        mass, centre, tensor = inertia.to_central(parameters)
        spreads = 0.5 * np.trace(tensor) - np.diag(tensor)
        factors = 1 + LINK_ERROR * random.choice([-1, 1], 4)
        shift = random.normal(size=3)
        shift *= LINK_ERROR * np.sqrt(spreads.sum() / mass) / np.linalg.norm(shift)
        true[link] = _block(mass * factors[0], centre + shift, spreads * factors[1:])
    mass = random.uniform(2.0, 3.0)
    payload = _block(
        mass, np.array([0, 0, 0.12]) + random.uniform(-0.01, 0.01, 3), np.full(3, mass * 4e-4)
    )
    loaded = true | {PAYLOAD_LINK: true[PAYLOAD_LINK] + payload}
    return urdf.rewritten(nominal, true), urdf.rewritten(nominal, loaded), mass


def _block(mass: float, centre: Array, spreads: Array) -> Array:
    pose = from_xyz_rpy([*centre, 0, 0, 0])
    return inertia.from_central(mass, pose, np.diag(spreads.sum() - spreads))


class Sweep:
    """Three sines on every joint about HOME, faded in from rest and out again."""

    def __init__(self, random: np.random.Generator, start: float, duration: float) -> None:
        self.start, self.duration = start, duration
        self._speeds = 2 * np.pi * np.array([0.12, 0.27, 0.5]) * random.uniform(0.8, 1.2, (7, 3))
        reach = np.array([1.0, 0.55, 1.0, 0.8, 1.3, 0.95, 1.3])
        self._amplitudes = reach[:, None] * np.array([0.55, 0.3, 0.15])
        self._phases = random.uniform(0, 2 * np.pi, (7, 3))

    def offsets(self, times: Array) -> Array:
        """(3, samples, 7): position from HOME, velocity and acceleration."""
        t = times - self.start
        phases = self._speeds * t[:, None, None] + self._phases
        sin, cos = self._amplitudes * np.sin(phases), self._amplitudes * np.cos(phases)
        waves = np.sum([sin, self._speeds * cos, -(self._speeds**2) * sin], axis=-1)

        u = np.clip(np.minimum(t, self.duration - t) / RAMP, 0, 1)[:, None]
        fade = u**3 * (10 - 15 * u + 6 * u**2)
        slope = np.sign(self.duration - 2 * t)[:, None] * 30 * (u * (1 - u)) ** 2 / RAMP
        bend = 60 * u * (1 - u) * (1 - 2 * u) / RAMP**2
        return np.array(
            [
                fade * waves[0],
                fade * waves[1] + slope * waves[0],
                fade * waves[2] + 2 * slope * waves[1] + bend * waves[0],
            ]
        )


class Trajectory:
    """A cubic spline through given positions, from rest at HOME to the same."""

    def __init__(self, start: float, times: Array, positions: Array) -> None:
        from scipy.interpolate import CubicSpline

        if np.abs(positions[[0, -1]] - HOME).max() > 0.01:
            raise InputError("A trajectory must start and end where the arm rests.")
        self.start, self.duration = start, float(times[-1] - times[0])
        self._spline = CubicSpline(times - times[0], positions - positions[0], bc_type="clamped")

    def offsets(self, times: Array) -> Array:
        """As `Sweep.offsets`."""
        t = times - self.start
        during = ((t >= 0) & (t <= self.duration))[:, None]
        return np.array([during * self._spline(np.clip(t, 0, self.duration), k) for k in range(3)])


class Mechanics:
    """The loads and the IMU signals of one URDF in a given motion, without noise."""

    def __init__(self, urdf_text: str) -> None:
        self._body = Body(urdf_text)
        self._data = self._body.model.createData()

    def _states(self, motion: Array) -> zip:
        body = self._body
        return zip(body.configuration(motion[0]), *(motion[1:] @ body.coupling.T))

    def loads(self, motion: Array) -> Array:
        """(samples, 13): the wrench that holds the base, then the joint torques."""
        model = self._body.model
        rows = [pin.rnea(model, self._data, *state).copy() for state in self._states(motion)]
        return np.reshape(rows, (-1, model.nv))

    def imu(self, link: str, motion: Array) -> Array:
        """(samples, 6): specific force, then angular velocity."""
        model, data, frame = self._body.model, self._data, self._body.frame_id(link)
        rows = np.empty((motion.shape[1], 6))
        for row, state in zip(rows, self._states(motion)):
            pin.forwardKinematics(model, data, *state)
            up = pin.updateFramePlacement(model, data, frame).rotation[2]
            row[:3] = pin.getFrameClassicalAcceleration(model, data, frame).linear + GRAVITY * up
            row[3:] = pin.getFrameVelocity(model, data, frame).angular
        return rows
