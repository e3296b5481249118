"""The robot scene, from the plate's recalibration to the arm's capacity."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bodydyn import bsip, imu
from bodydyn.arrays import Array
from bodydyn.formats.plate_sheet import Entry
from bodydyn.model.body import Body
from bodydyn.model.doubt import InertialDoubt
from bodydyn.model.dynamics import Robot
from bodydyn.plate import Calibration, centre_of_pressure
from bodydyn.signals.series import Series
from bodydyn.sim import RobotScene
from bodydyn.sim.arm import HOME, IMU_LINKS, PAYLOAD_LINK
from bodydyn.workflows.capacity import Evaluator, Options, Result
from bodydyn.workflows.demo.plan import CHECKS, MOTION_SECONDS, SITE_SECONDS, SITES, PlateCheck
from bodydyn.workflows.metrics import Metric
from bodydyn.workflows.plate.sites import recalibrate_sites, zero_of

REST = 2.0  # s before each motion
STEPS = 4

_Signals = dict[str, Series]


@dataclass(frozen=True, eq=False)
class Outcome:
    scene: RobotScene
    """As it ends, with the payload held."""
    calibration: Calibration
    before: PlateCheck
    after: PlateCheck
    motion: imu.Motion
    """From the IMUs, with the payload."""
    identified: dict[str, bsip.Identification]
    """By raw_plate, recalibrated_plate, imus_and_plate and all_sensors."""
    forces: dict[str, Result]
    """At the rest pose, by urdf, identified, inner and truth."""


def run_robot(seed: int, announce: Callable[[str], object] = lambda step: None) -> Outcome:
    """`announce` is called `STEPS` times, with what is about to be done."""
    announce("Recalibrating the plate")
    scene = RobotScene(seed)
    tared, calibration = _recalibrated(scene)
    before, after = _checked(scene, tared, calibration)

    announce("Following the arm with its IMUs")
    body, trials = Body(scene.urdf), [_moved(scene, loaded) for loaded in (False, True)]
    start = dict(zip(body.joints, HOME))
    motions = [
        imu.estimate(body, {link: own[link] for link in IMU_LINKS}, start, smooth=True)
        for own in trials
    ]

    announce("Identifying the arm and its payload")
    raw, corrected = ([_recording(own, used) for own in trials] for used in (tared, calibration))
    pairs = {
        "raw_plate": raw,
        "recalibrated_plate": corrected,
        "imus_and_plate": [
            replace(own, positions=Series(motion.times, motion.positions))
            for own, motion in zip(corrected, motions)
        ],
        "all_sensors": [replace(r, torques=own["torques"]) for r, own in zip(corrected, trials)],
    }
    identified = {
        name: bsip.identify(body, [loaded], baseline=empty, payload_link=PAYLOAD_LINK)
        for name, (empty, loaded) in pairs.items()
    }

    announce("Finding what it can lift")
    best = identified["all_sensors"]
    doubt = InertialDoubt(Body(best.urdf), best.links, best.covariance)
    forces = {
        "urdf": force_at(scene.urdf, HOME),
        "identified": force_at(best.urdf, HOME),
        "inner": force_at(best.urdf, HOME, doubt),
        "truth": force_at(scene.true_urdf, HOME),
    }
    return Outcome(scene, calibration, before, after, motions[1], identified, forces)


def force_at(urdf: str, pose: Array, doubt: InertialDoubt | None = None) -> Result:
    """Of the tool. With a `doubt` it is the inner polytope."""
    metric = Metric("force_inner" if doubt else "force", ("tool",))
    return Evaluator(Robot(Body(urdf)), Options(), doubt).evaluate([metric], pose, 0 * pose)[0]


def _recalibrated(scene: RobotScene) -> tuple[Calibration, Calibration]:
    """The plate only tared, and recalibrated."""

    def recorded(kind: str, position: Array) -> Entry:
        scene.advance(0.1)  # the sensors' delay
        own = scene.advance(SITE_SECONDS)
        return Entry(kind, own["plate"], own["load_cell"], position)

    scene.clear_plate()
    empty = recorded("empty", np.zeros(3))
    zero = zero_of(empty.reading)
    sites = [recorded("site", scene.place_load_cell(*site)) for site in SITES]
    zeroed = [
        replace(own, reading=Series(own.reading.times, own.reading.values - zero)) for own in sites
    ]
    return Calibration(offset=zero), replace(recalibrate_sites(zeroed, empty)[0], offset=zero)


def _checked(scene: RobotScene, *calibrations: Calibration) -> list[PlateCheck]:
    readings, truths = [], []
    for place in CHECKS:
        scene.place_load_cell(*place)
        scene.advance(0.1)
        plate = scene.advance(1.0)["plate"]
        readings.append(plate.values)
        truths.append(scene.true_wrench(plate.times))
    true = centre_of_pressure(np.vstack(truths))
    return [
        PlateCheck(centre_of_pressure(own.apply(np.vstack(readings))), true) for own in calibrations
    ]


def _moved(scene: RobotScene, loaded: bool) -> _Signals:
    scene.mount_arm()
    scene.hold_payload(loaded)
    scene.advance(0.1)
    rest = scene.advance(REST)
    scene.play_motion(MOTION_SECONDS)
    return {
        name: Series(
            np.append(rest[name].times, own.times), np.vstack([rest[name].values, own.values])
        )
        for name, own in scene.advance(MOTION_SECONDS + 0.1).items()
    }


def _recording(signals: _Signals, calibration: Calibration) -> bsip.Recording:
    wrench = Series(signals["plate"].times, calibration.apply(signals["plate"].values))
    errors = [calibration.error_covariance]
    return bsip.Recording(signals["encoders"], wrench=wrench, plate_errors=errors)
