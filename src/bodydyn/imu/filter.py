"""An error-state Kalman filter: each IMU is integrated alone, and the chain ties them together.

A filter over joint angles, rates and accelerations must guess how smoothly the body moves, and
diverges on sharp starts and stops. Here motion comes from the sensors, and the joints are free
to follow. Each sensor's error is its position, rotation (in the world's axes), velocity,
gyroscope bias and accelerometer bias. The chain's freedoms come last.
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.linalg import cho_factor, cho_solve

from bodydyn.arrays import Array
from bodydyn.imu.chain import Chain
from bodydyn.imu.rest import RestDetector
from bodydyn.imu.settings import Settings
from bodydyn.imu.start import levelled
from bodydyn.model.body import GRAVITY
from bodydyn.model.pose import skew

PER_SENSOR = 15
POSITION, ROTATION, VELOCITY, GYRO, ACCELEROMETER = (slice(i, i + 3) for i in range(0, 15, 3))
WEIGHT = np.array([0.0, 0.0, GRAVITY])

JOINT_WANDER = 1.0  # rad/√s: loose, so that it only decides what the sensors leave open
# Tilt shows only if a floating body's velocity stays bounded: m/s √s about zero.
FLOATING_SPEED = 0.5
FLOATING_RANGE = 30.0  # m √s, likewise, which keeps the covariance bounded
MISFIT_MEMORY = 1.0  # s


@dataclass(frozen=True, eq=False)
class Estimate:
    """Joint motion at one instant, in the order of `Body.joints`."""

    time: float
    positions: Array
    velocities: Array
    sigmas: Array
    """Standard deviations of the positions, if the model and the mountings are exact."""
    consistent: bool
    """False while the sensors contradict the model; the sigmas then mean nothing."""


class Filter:
    def __init__(
        self, chain: Chain, settings: Settings, start: Array, time: float, readings: Array
    ) -> None:
        """`readings` is (sensors, 6): specific force, then angular velocity."""
        self._chain, self._settings = chain, settings
        self._time, self._readings = time, readings
        count = len(readings)
        self._posture = levelled(chain, start, readings[:, :3])
        placement = chain.place(self._posture)
        self._positions, self._rotations = placement.positions.copy(), placement.rotations.copy()
        self._velocities, self._biases = np.zeros((count, 3)), np.zeros((count, 6))
        self._rates, self._misfit = np.zeros(chain.freedoms), 0.0
        self._rest = RestDetector(readings)

        self._size = PER_SENSOR * count + chain.freedoms
        self._poses = (PER_SENSOR * np.arange(count)[:, None] + np.arange(6)).ravel()
        self._gyros = PER_SENSOR * np.arange(count)[:, None] + np.r_[GYRO]
        self._freedoms = slice(PER_SENSOR * count, self._size)
        self._play = np.tile(np.repeat([settings.position_play, settings.rotation_play], 3), count)

        spread = np.zeros((self._size, chain.freedoms))
        spread[self._poses], spread[self._freedoms] = placement.jacobian, np.eye(chain.freedoms)
        own = np.repeat([1e-4, 1e-3, 0.3, settings.gyro_bias, settings.accelerometer_bias], 3)
        self._covariance = settings.start_sigma**2 * spread @ spread.T
        self._covariance += np.diag(np.append(np.tile(own**2, count), np.zeros(chain.freedoms)))

    def step(self, time: float, readings: Array) -> Estimate:
        interval = time - self._time
        self._predict(interval, readings)
        self._time, self._readings = time, readings
        jacobian = self._correct(interval)

        # The joints' rates are those that best give the sensors' velocities.
        spins = np.einsum("sij,sj->si", self._rotations, (readings - self._biases)[:, 3:])
        trust = np.tile([0.2] * 3 + [1.0] * 3, len(readings))
        rows = trust[:, None] * jacobian
        self._rates = np.linalg.solve(
            rows.T @ rows + 1e-5 * np.eye(rows.shape[1]),
            rows.T @ (trust * np.hstack([self._velocities, spins]).ravel()),
        )
        first = self._chain.root_freedoms
        sigmas = np.sqrt(np.diag(self._covariance)[self._freedoms][first:])
        return Estimate(time, self._posture.joints, self._rates[first:], sigmas, self._misfit < 3.0)

    def _predict(self, interval: float, readings: Array) -> None:
        """The trapezoidal rule, so that the state belongs to the instant of the new readings."""
        settings = self._settings
        before, after = self._readings - self._biases, readings - self._biases
        transition = np.eye(self._size)
        noise = np.full(self._size, JOINT_WANDER)
        for s, (old, new) in enumerate(zip(before, after)):
            spin = 0.5 * (old[3:] + new[3:])
            coning = skew(old[3:]) @ new[3:] * interval**2 / 12
            rotation = self._rotations[s] @ pin.exp3(spin * interval + coning)
            first, second = self._rotations[s] @ old[:3], rotation @ new[:3]
            force, middle = 0.5 * (first + second), 0.5 * (self._rotations[s] + rotation)
            self._positions[s] += interval * self._velocities[s]
            self._positions[s] += interval**2 * (first / 3 + second / 6 - 0.5 * WEIGHT)
            self._velocities[s] += interval * (force - WEIGHT)
            self._rotations[s] = rotation

            own = slice(PER_SENSOR * s, PER_SENSOR * (s + 1))
            block = transition[own, own]
            block[POSITION, VELOCITY] = interval * np.eye(3)
            block[VELOCITY, ROTATION] = -interval * skew(force)
            block[ROTATION, GYRO] = block[VELOCITY, ACCELEROMETER] = -interval * middle
            turning = settings.gyro_noise + settings.gyro_scale * np.sqrt(spin @ spin)
            drifts = settings.gyro_drift, settings.accelerometer_drift
            noise[own] = np.repeat([0.0, turning, settings.accelerometer_noise, *drifts], 3)
        self._covariance = transition @ self._covariance @ transition.T
        self._covariance.flat[:: self._size + 1] += interval * noise**2
        self._posture = self._chain.moved(self._posture, interval * self._rates)

    def _correct(self, interval: float) -> Array:
        """Hold each sensor to the pose that the joints give it. Returns the chain's Jacobian."""
        placement = self._chain.place(self._posture)
        turns = [pin.log3(r) for r in placement.rotations @ self._rotations.transpose(0, 2, 1)]
        innovation = np.hstack([placement.positions - self._positions, turns]).ravel()
        rows = np.zeros((len(innovation), self._size))
        rows[np.arange(len(rows)), self._poses] = 1.0
        rows[:, self._freedoms] = -placement.jacobian
        states, deviations, variances = self._direct_measurements(interval)
        rows = np.vstack([rows, np.eye(self._size)[states]])
        innovation = np.concatenate([innovation, deviations])
        variances = np.concatenate([self._play**2, variances])

        cross = rows @ self._covariance
        factor = cho_factor(cross @ rows.T + np.diag(variances), check_finite=False)
        solved = cho_solve(factor, np.column_stack([cross, innovation]), check_finite=False)
        error = cross.T @ solved[:, -1]
        shrunk = self._covariance - cross.T @ solved[:, :-1]
        self._covariance = 0.5 * (shrunk + shrunk.T)
        constraints = max(len(self._poses) - self._chain.freedoms, 1)
        misfit = float(innovation @ solved[:, -1]) / constraints
        self._misfit += min(1.0, interval / MISFIT_MEMORY) * (misfit - self._misfit)

        sensors = error[: self._freedoms.start].reshape(-1, PER_SENSOR)
        self._positions += sensors[:, POSITION]
        self._velocities += sensors[:, VELOCITY]
        self._biases += np.hstack([sensors[:, ACCELEROMETER], sensors[:, GYRO]])
        self._rotations = (
            np.array([pin.exp3(turn) for turn in sensors[:, ROTATION]]) @ self._rotations
        )
        self._posture = self._chain.moved(self._posture, error[self._freedoms])
        return placement.jacobian

    def _direct_measurements(self, interval: float) -> tuple[Array, Array, Array]:
        """The states that rest and a floating body's bounds measure, innovations and variances."""
        sigmas = np.sqrt(np.diag(self._covariance)[self._gyros])
        resting = self._rest.update(interval, self._readings, self._biases[:, 3:], sigmas)
        states = self._gyros[resting].ravel()
        deviations = (self._readings - self._biases)[resting, 3:].ravel()
        densities = np.full(len(states), 2 * self._settings.gyro_noise)
        if self._chain.root_freedoms:
            states = np.concatenate([states, np.r_[POSITION, VELOCITY]])
            deviations = np.concatenate([deviations, -self._positions[0], -self._velocities[0]])
            densities = np.concatenate([densities, [FLOATING_RANGE] * 3, [FLOATING_SPEED] * 3])
        return states, deviations, densities**2 / interval
