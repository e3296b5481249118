"""What the estimator keeps, and where each unknown lies in its state vector.

The vector holds the direction of up in the root's frame, the joint positions, the freedoms' mean
rates over the last step and over the one before, and then one block for each sensor. The freedoms
are a floating root's linear and angular velocity, in its own frame, and then the joints.
"""

from typing import NamedTuple

from bodydyn.arrays import Array

UP, JOINTS = 0, 3

# Offsets in a sensor's block. Wobble is a passing turn away from the rigid chain, and shake a
# passing velocity; each is kept for now and for a step ago.
WOBBLE, LAST_WOBBLE, SHAKE, LAST_SHAKE = 0, 3, 6, 9
BIAS = 12  # accelerometer, then gyroscope, like a reading
SHIFT, TURN = 18, 21  # of the mounting
ACCELEROMETER_SCALE, GYRO_MATRIX = 24, 27
DELAY = 36  # of the sensor, and of its accelerometer behind its gyroscope
PER_SENSOR = 38


class Model(NamedTuple):
    """The chain as a product of exponentials, and the noise."""

    screws: Array
    """(moving joints, 6) at zero, linear first."""
    parents: Array
    coupling: Array
    moves: Array
    """(sensors, moving joints)."""
    carriers: Array
    homes: Array
    """(sensors, 4, 4) at zero."""
    watched: Array
    """(freedoms, sensors): the sensors whose rest is the freedom's."""
    sliding: Array
    """(freedoms,): which are sliding joints."""
    limits: Array
    """(2, joints)."""
    usual: Array
    """The sizes that the sensors' lasting errors have, over the state; zero elsewhere."""
    root: int
    """The root's freedoms: 6 or 0."""
    anchor: int
    """The sensor nearest to a floating root, or -1."""
    rates: int
    last_rates: int
    sensors: int
    """These three are where those parts of the state begin."""
    gyro_noise: float
    gyro_scale: float
    gyro_drift: float
    accelerometer_noise: float
    accelerometer_drift: float
    encoder_noise: float
    soft_tissue: float


class Belief(NamedTuple):
    """All that one step hands to the next. The arrays change in place."""

    mean: Array
    covariance: Array
    average: Array
    """(sensors, 6): the readings since they last changed."""
    quiet: Array
    """For how long each sensor's have not."""
    roughness: Array
    """Mean square of each accelerometer's vibration."""
    peaks: Array
    """(sensors, 2): the largest force and rate so far."""
    trend: Array
    """The freedoms' recent accelerations."""
    sensitivity: Array
    """The readings' recent change with each joint and with up."""
    information: Array
    """The same, squared and summed over the last seconds."""
    misfit: Array
    """The recent mean of the whitened squared innovation, and its sum."""


class Samples(NamedTuple):
    """Each step uses a row and the two before it. NaN marks what is missing."""

    times: Array
    readings: Array
    """(rows, sensors, 6)."""
    spans: Array
    """(rows, sensors): how far apart the samples were that each reading is drawn from."""
    encoders: Array
    """(rows, joints)."""
