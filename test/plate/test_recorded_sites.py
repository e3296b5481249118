import pytest

from bodydyn.plate.wrench import cop_error
from bodydyn.sim import RobotScene
from bodydyn.workflows.plate import SiteRecording, recalibrate_recorded, zero_of
from support.plates import FIVE as GRID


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
