import numpy as np
import pytest

from bodydyn import BodydynError, plate


def push(seed, point=(0.1, -0.05, 0.043), shear=30.0):
    time = np.linspace(0, 5, 2000)
    force = np.column_stack(
        [shear * np.cos(6 * time), shear * np.sin(6 * time), 250 + 60 * np.sin(2 * time)]
    )
    wrench = np.hstack([force, np.cross(point, force)])
    return np.random.default_rng(seed).normal(wrench, np.repeat([2, 0.3], 3))


def test_the_depth_its_error_and_the_point():
    results = [plate.calibrate_depth([push(seed)]) for seed in range(60)]
    scores = [(result.depth - 0.043) / result.error for result in results]
    assert abs(np.mean(scores)) < 0.4
    assert 0.7 < np.std(scores) < 1.2
    np.testing.assert_allclose(results[0].points, [[0.1, -0.05]], atol=2e-4)
    cop = plate.centre_of_pressure(results[0].calibration.apply(push(99)))
    assert cop.std(axis=0).max() < 0.5 * plate.centre_of_pressure(push(99)).std(axis=0).min()


def test_pushes_that_disagree_widen_the_error():
    result = plate.calibrate_depth([push(0), push(1, (0, 0, 0.053))])
    assert result.error > 0.002
    assert "slid or rolled" in result.notes[0]


@pytest.mark.parametrize(
    ("pushes", "cause"),
    [([], "sideways"), ([push(0, shear=0)], "sideways"), ([push(0) * 0.01], "Lean on")],
)
def test_refusals(pushes, cause):
    with pytest.raises(BodydynError, match=cause):
        plate.calibrate_depth(pushes)
