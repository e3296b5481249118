from dataclasses import replace

import numpy as np
import pytest

from bodydyn import BodydynError, plate
from support.plates import (
    FIVE,
    REFERENCE_MATRIX,
    Experiment,
    cappello_plate,
    flexing_plate,
    grid,
    reference_example,
)


def test_reference_example():
    example = reference_example()
    result = plate.recalibrate(example.sites)
    assert np.linalg.norm(result.matrix - REFERENCE_MATRIX) < 1e-10
    assert np.degrees(np.abs(result.angles - example.angles)).max() < 1e-8
    assert (result.model, result.lag, result.notes) == ("linear", 0, ())


@pytest.mark.parametrize("seed", range(20))
def test_exact_sites_of_any_length_give_the_matrix_offset_and_angles(seed):
    offset = np.array([3, -2, 9, 1, -1, 0.5])
    run = Experiment(seed, samples=600, plate_noise=0, cell_noise=0, offset=offset)
    sites = [
        plate.Site(site.position, site.plate_wrench[:end], site.cell_force[:end])
        for site, end in zip(run.sites, run.random.integers(150, 600, 5))
    ]
    result = plate.recalibrate(sites)
    np.testing.assert_allclose(result.matrix, REFERENCE_MATRIX, atol=1e-9)
    np.testing.assert_allclose(result.angles, run.angles, atol=1e-9)
    np.testing.assert_allclose(result.offset, offset, atol=1e-7)
    assert result.held_out_cop_error < 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_cappellos_distortion_with_nine_sites(seed):
    run = Experiment(seed, cappello_plate(seed), grid(3))
    result = plate.recalibrate(run.sites)
    before, after = run.errors(result)
    assert (result.model, result.suspects) == ("cappello", ())
    assert before > 0.010 > 0.0005 > after


@pytest.mark.parametrize("seed", range(3))
def test_an_odd_distortion_with_five_by_five_sites(seed):
    run = Experiment(seed, flexing_plate, grid(5))
    result = plate.recalibrate(run.sites)
    before, after = run.errors(result)
    assert result.model == "cubic"
    assert after < before / 2
    assert after < run.errors(plate.recalibrate(run.sites, model="cappello"))[1] / 2


@pytest.mark.parametrize("count", [3, 4, 5])
@pytest.mark.parametrize("noise", [0.0, 0.5, 3.0])
def test_a_linear_plate_gets_the_linear_model(count, noise):
    run = Experiment(count, places=grid(count), samples=400, plate_noise=noise, cell_noise=noise)
    result = plate.recalibrate(run.sites)
    assert (result.model, result.suspects) == ("linear", ())
    assert len(result.model_errors) == min(count - 1, 3)


def test_bending_fades_without_load_and_is_bounded_off_the_sites():
    result = plate.recalibrate(Experiment(0, flexing_plate, grid(4)).sites, np.zeros(6))
    linear = plate.Calibration(result.matrix)
    unloaded = np.array([[1, -2, 0, 3, 1, 0], [0, 0, 1e-9, 5, 5, 0], [0, 0, -50, 1, 1, 0]])
    np.testing.assert_array_equal(result.apply(unloaded), linear.apply(unloaded))
    rising = np.linspace(0, 100, 1001)[:, None] * [0, 0, 1, 0.2, -0.1, 0]
    assert np.abs(np.diff(result.apply(rising), axis=0)).max() < 0.11
    far = np.array([0, 0, 100, 300, 300, 0])
    assert np.abs(result.apply(far) - linear.apply(far)).max() < 150


@pytest.mark.parametrize("places", [FIVE, FIVE[1:4], grid(3)])
def test_standard_errors_hold_the_truth_without_being_idle(places):
    results = [
        plate.recalibrate(Experiment(s, places=places, samples=500).sites) for s in range(20)
    ]
    scores = [(result.matrix - REFERENCE_MATRIX) / result.standard_errors for result in results]
    assert 0.8 < np.std(scores) < 1.15


@pytest.mark.parametrize("wrong", range(9))
def test_a_misplaced_site_is_named(wrong):
    sites = Experiment(wrong, places=grid(3)).sites
    sites[wrong] = replace(sites[wrong], position=sites[wrong].position + np.array([0.006, 0, 0]))
    result = plate.recalibrate(sites)
    assert result.suspects == (wrong,)
    assert f"Site {wrong + 1} (6." in result.notes[0]


def test_three_sites_give_no_held_out_figure():
    result = plate.recalibrate(Experiment(0, places=FIVE[:3]).sites)
    assert np.isnan(result.held_out_cop_error)
    assert "unchecked" in result.notes[0]


@pytest.mark.parametrize(
    ("fault", "options", "cause"),
    [
        ({"places": []}, {}, "at least three sites"),
        ({"places": [(100, 0)]}, {}, "in metres"),
        ({"shear": 0.0}, {}, "round in circles"),
        ({}, {"model": "quintic"}, "Choose from: auto, linear"),
        ({}, {"model": "cappello"}, "at least six sites.*has 5"),
        ({"places": grid(3)}, {"model": "cubic"}, "at least ten sites"),
        ({}, {"lag": 1400}, "over half"),
    ],
)
def test_refusals(fault, options, cause):
    with pytest.raises(BodydynError, match=cause):
        plate.recalibrate(Experiment(0, **fault).sites, **options)


def test_no_centre_of_pressure_when_unloaded():
    cop = plate.centre_of_pressure([[0, 0, 100, 20, -10, 0], [0, 0, 5, 1, 1, 0]])
    np.testing.assert_array_equal(cop, [[0.1, 0.2], [np.nan, np.nan]])
