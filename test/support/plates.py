"""Faulty plates, written without the code that corrects them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from bodydyn import plate

FIVE = [(0, 0), (0.112, 0.192), (0.112, -0.192), (-0.112, 0.192), (-0.112, -0.192)]
REFERENCE_ANGLES = np.radians([20, -10, 0, 15, -5])
REFERENCE_MATRIX = np.array(
    [
        [1.0354, -0.0053, -0.0021, -0.0289, -0.0402, 0.0081],
        [0.0064, 1.0309, -0.0031, 0.0211, 0.0135, -0.0001],
        [0.0000, -0.0004, 1.0022, -0.0005, -0.0182, 0.0300],
        [-0.0012, -0.0385, 0.0002, 0.9328, 0.0007, 0.0017],
        [0.0347, 0.0003, 0.0008, -0.0002, 0.9325, -0.0024],
        [-0.0004, -0.0013, -0.0003, -0.0023, 0.0035, 1.0592],
    ]
)
HALF = np.array([0.16, 0.25])  # m, of the area that sites and checks cover


def grid(count):
    steps = np.linspace(-1, 1, count)
    return [HALF * (x, y) for x in steps for y in steps]


def cop(wrench):
    return np.column_stack([-wrench[:, 4], wrench[:, 3]]) / wrench[:, 2:3]


def linear_plate(true):
    return true @ np.linalg.inv(REFERENCE_MATRIX).T


def cappello_plate(seed):
    """Its reading L obeys true = (C0 + Cx x + Cy y) L, with every entry of Cx and Cy in use."""
    units = np.outer(np.repeat([1, 0.2], 3), np.repeat([1, 5], 3))
    by_x, by_y = np.random.default_rng(seed).normal(0, 0.05, (2, 6, 6)) * units
    by_x[4, 4], by_y[3, 3] = 0.25, -0.2

    def read(true):
        reading = true
        for _ in range(20):
            x, y = cop(reading).T[:, :, None, None]
            reading = np.linalg.solve(REFERENCE_MATRIX + by_x * x + by_y * y, true[..., None])[
                ..., 0
            ]
        return reading

    return read


def flexing_plate(true):
    """The top plate sags by Navier's series, and its four sensors take up moments in proportion
    to its slope above them. Those go unmeasured, which is odd in position as on Kistler plates."""
    sides, sensors = np.array([0.4, 0.6]), np.array([0.12, 0.2])
    m, n = np.pi * np.mgrid[1:12, 1:12].reshape(2, -1) / sides[:, None]
    x, y = (cop(true) + sides / 2).T[:, :, None]
    modes = np.sin(m * x) * np.sin(n * y) / (m**2 + n**2) ** 2
    reading = true.copy()
    for u, v in sides / 2 + sensors * [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
        reading[:, 4] -= 25 * true[:, 2] * (modes @ (m * np.cos(m * u) * np.sin(n * v)))
        reading[:, 3] += 25 * true[:, 2] * (modes @ (n * np.sin(m * u) * np.cos(n * v)))
    return reading


@dataclass
class Experiment:
    """A cell pushed round in circles, with a tremor that both instruments feel."""

    seed: int
    read: object = linear_plate
    places: list = field(default_factory=lambda: FIVE)
    samples: int = 1500
    shear: float = 100.0
    plate_noise: float = 0.5
    cell_noise: float = 0.3
    offset: object = 0.0
    height: float = 0.1
    lag: int = 0
    angles: object = None

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        if self.angles is None:
            self.angles = self.random.uniform(-np.pi, np.pi, len(self.places))
        self.sites = [self._site(*pair) for pair in zip(self.places, self.angles)]

    def _site(self, place, angle):
        time = np.arange(-300, self.samples + 300) / self.samples
        turn = 10 * np.pi * time
        force = np.column_stack(
            [self.shear * np.cos(turn), self.shear * np.sin(turn), 200 + 400 * time]
        ) + self.random.normal(0, (2, 2, 5), (len(time), 3))
        position = np.array([*place, self.height])
        on_plate = Rotation.from_euler("z", angle).apply(force[300:-300])
        reading = self.read(np.hstack([on_plate, np.cross(position, on_plate)])) + self.offset
        reading += self.plate_noise * self.random.normal(0, np.repeat([1, 0.2], 3), reading.shape)
        cell = force[300 - self.lag :][: self.samples]
        return plate.Site(position, reading, self.random.normal(cell, self.cell_noise))

    def errors(self, calibration):
        """m RMS before and after, of noiseless loads on the surface at points of their own."""
        random = np.random.default_rng(1000 + self.seed)
        points = np.column_stack([random.uniform(-HALF, HALF, (500, 2)), np.zeros(500)])
        forces = random.uniform((-80, -80, 300), (80, 80, 900), (500, 3))
        reading = self.read(np.hstack([forces, np.cross(points, forces)])) + self.offset
        return tuple(
            np.sqrt(np.mean(np.sum((cop(wrench) - points[:, :2]) ** 2, axis=1)))
            for wrench in (reading, calibration.apply(reading))
        )


def reference_example():
    """That of Cedraro, Cappello and Chiari (2008)."""
    return Experiment(
        0, samples=6000, plate_noise=0, cell_noise=0, height=-0.124, angles=REFERENCE_ANGLES
    )


def weighings(seed, masses=(2, 5, 10, 20, 40), settings=(1000, 2500, 5000), repeats=8):
    """The steps, stated masses and sensitivities, for a slope of 341.28.

    Each weight is 1 g off, and one step in ten is twenty times as noisy as the rest.
    """
    random = np.random.default_rng(seed)
    actual = random.normal(masses, 0.001)
    weight, sensitivity = np.array(
        [(w, s) for w in range(len(masses)) for s in settings] * repeats
    ).T
    noise = random.normal(0, 0.0005, len(weight)) * np.where(
        random.random(len(weight)) < 0.1, 20, 1
    )
    return 341.28 * actual[weight] / sensitivity + noise, np.array(masses)[weight], sensitivity
