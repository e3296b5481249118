import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bodydyn import BodydynError, plate
from bodydyn.plate.wrench import cop_error
from bodydyn.sim import RobotScene
from bodydyn.workflows.plate import SiteRecording, recalibrate_recorded, zero_of

GRID = [(0, 0), (0.112, 0.192), (0.112, -0.192), (-0.112, 0.192), (-0.112, -0.192)]


def experiment(seed, places=GRID, noise=0.0, offset=0.0, cell_signs=1.0, shear=100.0):
    """The true matrix and angles, and the sites."""
    random = np.random.default_rng(seed)
    matrix = np.eye(6) + random.normal(0, 0.02, (6, 6))
    angles, sites = random.uniform(-np.pi, np.pi, len(places)), []
    for place, angle in zip(places, angles):
        turn = np.linspace(0, 10 * np.pi, 600)
        force = np.column_stack(
            [shear * np.cos(turn), shear * np.sin(turn), np.linspace(200, 600, 600)]
        )
        position, on_plate = np.array([*place, 0.1]), Rotation.from_euler("z", angle).apply(force)
        raw = np.hstack([on_plate, np.cross(position, on_plate)]) @ np.linalg.inv(matrix).T + offset
        raw += noise * random.normal(size=raw.shape) * np.repeat([1, 0.2], 3)
        sites.append(
            plate.Site(position, raw, cell_signs * force + noise * random.normal(size=force.shape))
        )
    return matrix, angles, sites


@pytest.mark.parametrize("seed", range(20))
def test_exact_data_give_the_matrix_offset_and_any_angles(seed):
    offset = np.array([3, -2, 9, 1, -1, 0.5])
    matrix, angles, sites = experiment(seed, offset=offset)
    result = plate.recalibrate(sites)
    np.testing.assert_allclose(result.matrix, matrix, atol=1e-9)
    np.testing.assert_allclose(result.angles, angles, atol=1e-9)
    np.testing.assert_allclose(result.offset, offset, atol=1e-7)
    np.testing.assert_allclose(
        result.apply(sites[1].plate_wrench), sites[1].true_wrench(angles[1]), atol=1e-6
    )
    assert result.held_out_cop_error < 1e-9


def test_standard_errors_hold_the_truth_without_being_idle():
    scores = []
    for seed in range(30):
        matrix, _, sites = experiment(seed, noise=0.3)
        result = plate.recalibrate(sites)
        scores.append((result.matrix - matrix).ravel() / np.sqrt(np.diag(result.covariance)))
    assert np.mean(np.abs(scores) < 2) > 0.95
    assert np.std(scores) > 0.3


def test_three_sites_give_no_held_out_figure():
    assert np.isnan(plate.recalibrate(experiment(0, GRID[:3])[2]).held_out_cop_error)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"places": []}, "at least three sites"),
        ({"places": GRID[:2]}, "off their line"),
        ({"places": [(-0.2, 0), (0, 0.001), (0.2, 0)]}, "y = -?0.15 m"),
        ({"cell_signs": -1.0}, "sign is reversed"),
        ({"shear": 0.0}, "round in circles"),
        ({"places": [(100, 0)]}, "in metres"),
    ],
)
def test_refusals(fault, cause):
    with pytest.raises(BodydynError, match=cause):
        plate.recalibrate(experiment(0, **fault)[2])


def test_no_centre_of_pressure_when_unloaded():
    cop = plate.centre_of_pressure([[0, 0, 100, 20, -10, 0], [0, 0, 5, 1, 1, 0]])
    np.testing.assert_array_equal(cop, [[0.1, 0.2], [np.nan, np.nan]])


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_instruments_at_their_own_rates_and_delays(seed):
    scene = RobotScene(seed)

    def push(x, y, seconds):
        position = scene.place_load_cell(x, y, 5 * x)
        scene.advance(0.1)
        samples = scene.advance(seconds)
        return SiteRecording(position, samples["plate"], samples["load_cell"])

    scene.clear_plate()
    scene.advance(0.1)
    zero = zero_of(scene.advance(1)["plate"])
    result, lag = recalibrate_recorded([push(y, x, 2) for x, y in GRID], zero)
    assert lag == pytest.approx(0.015 - 0.006, abs=5e-4)
    check = push(0.15, -0.1, 1).plate
    truth = scene.true_wrench(check.times)
    assert (
        cop_error(result.apply(check.values), truth)
        < 0.0015
        < 0.005
        < cop_error(check.values - zero, truth)
    )
