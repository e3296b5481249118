"""The outcome of the demo without ROS, held against the simulator's truth."""

from typing import Any

import numpy as np

from bodydyn.bsip import Identification
from bodydyn.capacity import Polytope
from bodydyn.report.page import Section
from bodydyn.signals.series import Series
from bodydyn.sim.arm import HOME, Mechanics, Sweep
from bodydyn.workflows.demo.robot import Outcome

_SENSORS = {
    "raw_plate": "Encoders and the raw plate",
    "recalibrated_plate": "Encoders and the recalibrated plate",
    "imus_and_plate": "IMUs and the recalibrated plate",
    "all_sensors": "Encoders, torques and the recalibrated plate",
}
_MODELS = {"urdf": "URDF", "identified": "identified", "inner": "95 % sure", "truth": "truth"}


def _torque_error(outcome: Outcome, urdf: str) -> float:
    """RMS over the joints, in a motion that was not recorded."""
    motion = Sweep(np.random.default_rng(0), 0.0, 20.0).offsets(np.arange(0, 20, 0.1))
    motion[0] += HOME
    found, true = (Mechanics(own).loads(motion)[:, 6:] for own in (urdf, outcome.scene.true_urdf))
    return float(np.sqrt(np.mean((found - true) ** 2)))


def _scores(outcome: Outcome, found: Identification) -> dict[str, float]:
    assert found.payload is not None
    return {
        "payload": found.payload.mass,
        "payload_sigma": found.payload.mass_sigma,
        "torque_error": _torque_error(outcome, found.urdf),
    }


def _angle_errors(outcome: Outcome) -> Series:
    motion = outcome.motion
    return Series(motion.times, motion.positions - outcome.scene.true_motion(motion.times)[0])


def _polytopes(outcome: Outcome) -> dict[str, Polytope]:
    return {k: own.shape for k, own in outcome.forces.items() if isinstance(own.shape, Polytope)}


def summary(outcome: Outcome) -> dict[str, Any]:
    return {
        "cop_error": {"raw_plate": outcome.before.error, "recalibrated_plate": outcome.after.error},
        "angle_error": np.sqrt(np.mean(_angle_errors(outcome).values ** 2, axis=0)).max(),
        "true_payload": outcome.scene.payload_mass,
        "identified": {name: _scores(outcome, own) for name, own in outcome.identified.items()},
        "lift": {name: own.reach([0, 0, 1]).value for name, own in _polytopes(outcome).items()},
    }


def brief(figures: dict[str, Any]) -> Section:
    """Of a `summary`."""
    rows = [
        (
            _SENSORS[name],
            f"{own['payload']:.3f} ± {own['payload_sigma']:.3f} kg",
            f"{own['torque_error']:.3f} N·m",
        )
        for name, own in figures["identified"].items()
    ]
    rows.append(("Truth", f"{figures['true_payload']:.3f} kg", ""))
    before, after = (1e3 * own for own in figures["cop_error"].values())
    lifts = ", ".join(f"{own:.1f} N {_MODELS[name]}" for name, own in figures["lift"].items())
    return Section(
        "A simulated arm on a force plate",
        f"Recalibration takes the centre of pressure's error from {before:.1f} to {after:.1f} mm.\n"
        f"Three IMUs give the worst of seven joints to {np.degrees(figures['angle_error']):.2f}°.\n"
        f"What the loaded arm can lift: {lifts}.",
        [("Identified from", "Payload", "Torque error in another motion"), *rows],
    )


def sections(outcome: Outcome) -> list[Section]:
    from bodydyn.workflows.demo.pictures import force_section, imu_section, plate_section

    angles = Series(outcome.motion.times, outcome.motion.positions)
    solids = {_MODELS[k]: (own.vertices, own.faces) for k, own in _polytopes(outcome).items()}
    del solids["truth"]
    return [
        plate_section(outcome.before, outcome.after, outcome.calibration.held_out_cop_error),
        imu_section(outcome.scene.joints, angles, _angle_errors(outcome)),
        force_section(solids),
    ]
