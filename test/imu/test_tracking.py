from functools import cache

import numpy as np
import pytest

from bodydyn import BodydynError, imu
from bodydyn.model import Body
from bodydyn.signals import Series
from bodydyn.sim import RobotScene
from bodydyn.sim.arm import HOME, IMU_LINKS


@cache
def recorded(seed, rest=3.0):
    scene = RobotScene(seed, plate_rate=50)
    parts = [scene.advance(rest)]
    scene.play_motion(12.0)
    parts.append(scene.advance(12.0))
    signals = {
        link: Series(
            np.concatenate([p[link].times for p in parts]),
            np.vstack([p[link].values for p in parts]),
        )
        for link in IMU_LINKS
    }
    return scene, Body(scene.urdf), signals


def errors(scene, estimates, since):
    late = [estimate for estimate in estimates if estimate.time > since]
    truth = scene.true_motion(np.array([estimate.time for estimate in late]))
    return np.array([[e.positions for e in late], [e.velocities for e in late]]) - truth[:2]


@pytest.mark.parametrize(("seed", "floating"), [(31, False), (32, False), (33, True)])
def test_seven_joints_from_three_imus_and_a_rough_start(seed, floating):
    scene, body, signals = recorded(seed)
    start = dict(zip(body.joints, HOME + np.radians([0, 5, -5, 5, -5, 5, -5])))
    if floating:  # a free root needs an IMU of its own
        times = signals["imu_hand"].times
        signals = signals | {
            "base": Series(times, np.tile([0, 0, 9.80665, 0, 0, 0], (len(times), 1)))
        }
    estimates = imu.reconstruct(body, signals, start, imu.Settings(floating_base=floating))
    angle, rate = errors(scene, estimates, 6.0)
    assert (np.abs(angle) < 3 * np.array([e.sigmas for e in estimates[-len(angle) :]])).all()
    assert np.degrees(np.sqrt(np.mean(angle**2, axis=0))).max() < 1.0
    assert np.percentile(np.abs(rate), 90, axis=0).max() < 0.05  # one run nears a singular pose
    assert all(estimate.consistent for estimate in estimates)


def test_a_vertical_axis_does_not_drift_at_rest():
    scene, body, signals = recorded(34, rest=40.0)
    estimates = imu.reconstruct(body, signals, dict(zip(body.joints, HOME)))
    assert np.degrees(np.abs(errors(scene, estimates, 0.0)[0, :, 0]).max()) < 1.5


def test_the_order_of_arrival_does_not_matter():
    _, body, signals = recorded(31)
    signals = {link: series.where(series.times < 4.5) for link, series in signals.items()}
    tracker = imu.Tracker(body, IMU_LINKS)
    live = [
        e
        for link, s in signals.items()
        for row in zip(s.times, s.values)
        for e in tracker.add(link, *row)
    ]
    assert len(live) > 400
    np.testing.assert_array_equal(
        [e.positions for e in live], [e.positions for e in imu.reconstruct(body, signals)]
    )


def test_degrees_for_radians_are_not_passed_as_consistent():
    _, body, signals = recorded(31)
    wrong = {
        link: Series(s.times, s.values * np.repeat([1, 57.3], 3)) for link, s in signals.items()
    }
    estimates = imu.reconstruct(body, wrong, dict(zip(body.joints, HOME)))
    assert not any(estimate.consistent for estimate in estimates if 5 < estimate.time < 14)


def test_a_gap_restarts_the_filter():
    _, body, signals = recorded(31)
    tracker, series = imu.Tracker(body, ["imu_hand"]), signals["imu_hand"]
    for row in [*range(50), *range(150, 200)]:
        last = tracker.add("imu_hand", series.times[row], series.values[row])
    assert tracker.restarts == 1
    assert last[0].time == series.times[199]


@pytest.mark.parametrize(("links", "span"), [(IMU_LINKS, (1, 1.6)), (IMU_LINKS[1:], (-1, 1))])
def test_an_absence_at_rest_does_not_flip_the_arm_to_a_posture_that_reads_the_same(links, span):
    scene, body, signals = recorded(31, rest=8.0)
    signals = {
        link: s.where((s.times < span[0]) | (s.times > span[1]) | (link not in links))
        for link, s in signals.items()
    }
    estimates = imu.reconstruct(body, signals, dict(zip(body.joints, HOME)))
    assert np.degrees(np.abs(errors(scene, estimates, 2.0)[0])).max() < 10


def test_refusals():
    _, body, _ = recorded(31)
    tracker = imu.Tracker(body, ["imu_hand"])
    for time, reading, cause in (
        (1.0, [0, 0, 1, 0, 0, 0], "m/s²"),
        (1.0, [0, 0, 9.8, 0, 0, 0], "repeat or go back"),
        (2.0, [np.nan] * 6, "NaN"),
    ):
        with pytest.raises(BodydynError, match=cause):
            tracker.add("imu_hand", time, reading)
    with pytest.raises(BodydynError, match="no link 'imu'"):
        imu.Tracker(body, ["imu"])
