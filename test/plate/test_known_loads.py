import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bodydyn import BodydynError, plate
from bodydyn.plate.calibration import chained
from support.plates import FIVE, REFERENCE_MATRIX, Experiment, cappello_plate, grid, linear_plate


def hanging_weights(seed, levers):
    """On a wrist sensor, in eight orientations at each lever."""
    forces = Rotation.random(8 * len(levers), seed).apply([0, 0, 49.0])
    return np.hstack([forces, np.cross(np.repeat(levers, 8, axis=0), forces)])


@pytest.mark.parametrize("samples", [1, 100])
def test_dead_weights_on_a_wrist_sensor(samples):
    scores = []
    for seed in range(10):
        true = np.repeat(hanging_weights(seed, 0.2 * np.eye(3)), samples, axis=0)
        noise = np.random.default_rng(seed).normal(0, np.repeat([0.1, 0.01], 3), true.shape)
        result = plate.recalibrate_known(linear_plate(true) + 2.0 + noise, true)
        np.testing.assert_allclose(result.offset, 2.0, atol=0.1)
        assert result.comparison.held_out
        scores.append((result.matrix - REFERENCE_MATRIX) / result.standard_errors)
    assert 0.6 < np.std(scores) < 1.2


def test_weights_at_one_lever_are_refused():
    true = hanging_weights(0, [(0, 0, 0.1)])
    with pytest.raises(BodydynError, match="do not vary independently in Fx, Fy, Mx, My, Mz"):
        plate.recalibrate_known(linear_plate(true), true)


def test_weights_correct_fz_and_the_centre_of_pressure_alone():
    points, masses = np.array(FIVE * 2), np.repeat([20.0, 40.0], 5)
    forces = masses[:, None] * [0, 0, 9.79]
    steps = linear_plate(np.hstack([forces, np.cross(np.pad(points, ((0, 0), (0, 1))), forces)]))
    result = plate.recalibrate_weights(points, masses, steps, gravity=9.79)
    np.testing.assert_allclose(result.apply(steps)[:, 2], forces[:, 2])
    np.testing.assert_allclose(plate.centre_of_pressure(result.apply(steps)), points, atol=1e-12)
    rest = [0, 1, 5]
    np.testing.assert_array_equal(result.matrix[rest], np.eye(6)[rest])
    np.testing.assert_array_equal(result.matrix[:, rest], np.eye(6)[:, rest])
    assert "Fx, Fy and Mz are unchanged" in result.notes[0]
    assert result.raw_cop_error > 0.01 > 1e-9 > result.held_out_cop_error
    with pytest.raises(BodydynError, match="Add a site"):
        plate.recalibrate_weights(points[:2], masses[:2], steps[:2])


def test_chained_calibrations_do_what_the_two_do_in_turn():
    run = Experiment(0, cappello_plate(0), grid(3), offset=2.0)
    first, then = plate.recalibrate(run.sites), plate.Calibration(REFERENCE_MATRIX)
    raw = run.sites[0].plate_wrench
    np.testing.assert_allclose(chained(first, then).apply(raw), then.apply(first.apply(raw)))
    first, then = (
        plate.Calibration(REFERENCE_MATRIX.T, np.ones(6), gain=3),
        plate.Calibration(REFERENCE_MATRIX, np.arange(6.0)),
    )
    np.testing.assert_allclose(chained(first, then).apply(raw), then.apply(first.apply(raw)))
