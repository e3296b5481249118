"""What misleads a recalibration. Both instruments are noisy, and the cell may face any way."""

import re
from dataclasses import replace

import numpy as np
import pytest

from bodydyn import BodydynError, plate
from support.plates import FIVE, REFERENCE_MATRIX, Experiment, linear_plate

pytestmark = pytest.mark.parametrize("seed", range(4))


def degrees_off(result, run):
    return np.degrees(np.abs(np.angle(np.exp(1j * (result.angles - run.angles))))).max()


def check(result, run):
    assert degrees_off(result, run) < 0.1
    np.testing.assert_allclose(result.matrix, REFERENCE_MATRIX, atol=0.003)


def test_angles_beyond_a_quarter_turn(seed):
    run = Experiment(seed, angles=np.radians([100, 179.9, -135, 30, -91]) + seed)
    check(plate.recalibrate(run.sites), run)


def test_every_cell_turned_by_half_a_turn(seed):
    run = Experiment(seed, angles=Experiment(seed).angles + np.pi)
    check(plate.recalibrate(run.sites), run)


@pytest.mark.parametrize(
    ("cell", "wrench", "cause"),
    [
        (-1, 1, "load cell reads Fz = -.*sign is reversed"),
        (1, -1, "reverses Fz, Mx, My.*Fz > 0 on both"),
        ((1, -1, 1), 1, "right-handed"),
    ],
)
def test_a_reversed_sign(seed, cell, wrench, cause):
    sites = [
        plate.Site(site.position, wrench * site.plate_wrench, site.cell_force * cell)
        for site in Experiment(seed).sites
    ]
    with pytest.raises(BodydynError, match=cause):
        plate.recalibrate(sites)


CIRCLE = [(0.15 * np.cos(turn), 0.15 * np.sin(turn)) for turn in range(7)]


@pytest.mark.parametrize(
    ("places", "model"),
    [(FIVE[:2], "auto"), ([(-0.2, 0), (0, 0.001), (0.2, 0)], "auto"), (CIRCLE, "cappello")],
)
def test_a_poor_layout_is_refused_and_the_advice_mends_it(seed, places, model):
    with pytest.raises(BodydynError, match="Add a site at") as refusal:
        plate.recalibrate(Experiment(seed, places=places).sites, model=model)
    advised = [float(number) for number in re.findall(r"= (\S+) m", str(refusal.value))]
    run = Experiment(seed, places=[*places, advised])
    assert run.errors(plate.recalibrate(run.sites, model=model))[1] < 0.0005


def test_plate_noise_beside_little_shear(seed):
    run = Experiment(seed, shear=20, plate_noise=2, samples=20000)
    measured = np.diag(np.repeat([2, 0.4], 3) ** 2)

    def shear_error(noise):
        matrix = plate.recalibrate(run.sites, noise=noise).matrix
        return np.mean(np.diag(matrix)[:2] / np.diag(REFERENCE_MATRIX)[:2]) - 1

    assert shear_error(np.zeros((6, 6))) < -0.015
    assert abs(shear_error(measured)) < 0.001
    assert abs(shear_error(None)) < 0.002


def test_a_plate_that_is_not_tared(seed):
    offset = np.array([4, -3, 12, 1.5, -1, 0.4])
    run = Experiment(seed, offset=offset)
    result = plate.recalibrate(run.sites)
    check(result, run)
    np.testing.assert_allclose(result.offset, offset, atol=0.1)
    assert (
        run.errors(result)[1] < 1e-4 < 1e-3 < run.errors(plate.recalibrate(run.sites, [0] * 6))[1]
    )


@pytest.mark.parametrize("lag", [20, -7])
def test_a_cell_that_lags(seed, lag):
    run = Experiment(seed, samples=6000, lag=lag)
    result = plate.recalibrate(run.sites)
    assert result.lag == lag
    check(result, run)
    assert degrees_off(plate.recalibrate(run.sites, lag=0), run) > 0.25 * abs(lag)


@pytest.mark.parametrize("shift", [(0.005, 0, 0), (0, 0, 0.03)])
def test_a_shifted_grid_or_a_wrong_height_leaves_no_trace(seed, shift):
    run = Experiment(seed)
    right = plate.recalibrate(run.sites)
    wrong = plate.recalibrate([replace(s, position=s.position + shift) for s in run.sites])
    assert wrong.held_out_cop_error == pytest.approx(right.held_out_cop_error, rel=0.1)
    assert run.errors(wrong)[1] > 0.003


def test_the_answer_does_not_depend_on_units(seed):
    """A plate ten times the size has moments, and their noise, ten times as large."""
    run, units = Experiment(seed), np.repeat([1, 10], 3)
    large = [plate.Site(10 * s.position, s.plate_wrench * units, s.cell_force) for s in run.sites]
    usual, scaled = plate.recalibrate(run.sites), plate.recalibrate(large)
    np.testing.assert_allclose(scaled.angles, usual.angles, atol=1e-6)
    np.testing.assert_allclose(scaled.matrix * units / units[:, None], usual.matrix, atol=1e-6)


def test_noisy_channels_count_for_less(seed):
    random = np.random.default_rng(seed)

    def read(true):
        return linear_plate(true + random.normal(0, (0, 0, 0, 5, 5, 0), true.shape))

    run = Experiment(seed, read, height=0.2)
    assert degrees_off(plate.recalibrate(run.sites), run) < 0.1
