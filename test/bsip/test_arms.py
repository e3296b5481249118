"""Drives, wrist sensors, the published programme and base parameters, on a fixed base."""

from dataclasses import replace
from functools import cache

import numpy as np
import pinocchio as pin
import pytest

from bodydyn import BodydynError, bsip
from bodydyn.model import Body, inertia
from bodydyn.signals import Series
from bodydyn.sim import arm
from support import people

ARM = Body(arm.nominal_urdf())


@cache
def swept(seed=1):
    random = np.random.default_rng(seed)
    true, dance = people.off_by_a_fifth(ARM.urdf, random), people.Dance(ARM, random, floating=False)
    recording = people.record(true, random, 12, dance, range(7), lag=0.0)
    states = list(dance.states(ARM, recording.positions.times))
    return true, recording, states


def test_rotors_friction_and_effort_scales():
    _, recording, states = swept()
    rates, accelerations = (np.array([state[k][6:] for state in states]) for k in (1, 2))
    rotors, scales = np.linspace(0.4, 0.1, 7), np.array([1.1, 0.85, 1.2, 0.9, 1, 1, 1])
    torques = recording.torques.values + rotors * accelerations + 0.8 * rates + 0.5 * np.sign(rates)
    driven = replace(recording, torques=Series(recording.torques.times, scales * torques))
    result = bsip.identify(
        ARM, [driven], options=bsip.Options(rotor_inertia=True, effort_scale=True)
    )
    np.testing.assert_allclose(result.effort_scale[:4], scales[:4], rtol=0.02)
    np.testing.assert_allclose(result.rotor_inertia[:4], rotors[:4], atol=0.02)
    np.testing.assert_allclose(result.viscous[:4], 0.8, atol=0.06)
    np.testing.assert_allclose(result.coulomb[:4], 0.5, atol=0.06)
    assert result.warnings == []
    alone = bsip.identify(ARM, [driven], signals="torque", options=bsip.Options(effort_scale=True))
    assert "effort scales rests on the prior" in alone.summary()


def test_a_wrist_sensor_identifies_what_lies_beyond_it():
    true, recording, states = swept()
    model, frame = Body(people.carrying(true, "hand", 1.5)).model, ARM.frame("hand")
    data, readings = model.createData(), []
    for state in states:
        pin.rnea(model, data, *state)
        readings.append(frame.placement.actInv(data.f[frame.parentJoint]).vector)
    readings = (
        readings
        + np.array([3, -2, 8, 0.1, 0, 0.2])
        + np.random.default_rng(0).normal(0, 0.02, (len(states), 6))
    )
    sensed = bsip.Recording(
        recording.positions, None, Series(recording.positions.times, readings), wrench_link="hand"
    )
    result = bsip.identify(ARM, [sensed])
    assert result.links == ["hand"]
    wanted = Body(people.carrying(true, "hand", 1.5)).link_parameters["hand"]
    np.testing.assert_allclose(result.parameters[0, :4], wanted[:4], atol=0.005)
    np.testing.assert_allclose(result.wrench_offset, [3, -2, 8, 0.1, 0, 0.2], atol=0.05)
    with pytest.raises(BodydynError, match="no sensor feels it"):
        bsip.identify(ARM, [sensed], payload_link="forearm")


def test_the_published_programme_keeps_its_own_constraints():
    _, recording, _ = swept()
    wrong = replace(
        recording,
        torques=Series(recording.torques.times, recording.torques.values * [1, 3, 1, -1, 1, 5, 1]),
    )
    options = bsip.Options(method="published", weight=1e-3)
    result, reached = bsip.identify(ARM, [wrong], signals="torque", options=options), 0.0
    for prior, found in zip(result.prior, result.parameters):
        mass, centre, tensor = inertia.to_central(found)
        radii, axes = inertia.principal_radii(prior)
        assert mass > 0
        assert np.linalg.eigvalsh(tensor)[0] > 0
        reached = max(
            reached, *np.abs((centre - prior[1:4] / prior[0]) @ axes) / (np.sqrt(3) * radii)
        )
    assert reached == pytest.approx(1, abs=1e-3)
    assert "No real body has the inertia" in result.summary()

    good = [
        bsip.identify(ARM, [recording], options=replace(options, method=m))
        for m in ("published", "consistent")
    ]
    assert good[0].held_out_error.torque_rms == pytest.approx(
        good[1].held_out_error.torque_rms, rel=0.1
    )


def test_base_parameters_are_what_the_torques_depend_on():
    _, recording, states = swept()
    base = bsip.identify(ARM, [recording], signals="torque").base
    data = ARM.model.createData()
    regressor = np.vstack(
        [pin.computeJointTorqueRegressor(ARM.model, data, *s)[6:, 10:] for s in states[::20]]
    )
    count = np.linalg.matrix_rank(regressor, 1e-6)
    assert len(base.values) == count + 3 * 7
    np.testing.assert_allclose(
        regressor[:, base.leaders[:count]] @ base.matrix[:count, :70], regressor, atol=1e-4
    )
    assert base.expressions[0].startswith("shoulder.Izz + ")
    assert base.relative_deviations[0] < 20


def test_the_intervals_hold_the_truth():
    held = [people.interval_trial(ARM.urdf, seed, False, 8) for seed in range(30, 36)]
    assert 0.9 <= np.mean(held) <= 0.99


def test_a_known_payload_and_bad_options():
    true, empty, _ = swept()
    random = np.random.default_rng(2)
    loaded = people.record(
        people.carrying(true, "forearm"), random, 6, people.Dance(ARM, random, False), range(7)
    )
    options = bsip.Options(find_payload=True, payload_mass=2.0)
    load = bsip.identify(ARM, [loaded], baseline=empty, signals="torque", options=options).payload
    assert (load.link, load.mass) == ("forearm", pytest.approx(2.0))
    for fields, cause in (
        ({"symmetric": True}, "named as left and right"),
        ({"payload_mass": 1.0}, "needs a baseline"),
        ({"find_payload": True}, "needs a baseline"),
        ({"weight": float("nan")}, "weight must be"),
        ({"lag": "soon"}, "lag must be"),
        ({"couplings": {"motor": {"knee": 1}}}, "no joint 'knee'"),
    ):
        with pytest.raises(BodydynError, match=cause):
            bsip.identify(ARM, [empty], options=bsip.Options(**fields))
