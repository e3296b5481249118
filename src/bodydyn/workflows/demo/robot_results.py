"""The outcome of the robot scene, held against the simulator's truth."""

from typing import Any

import numpy as np

from bodydyn.bsip import Identification
from bodydyn.report.page import Section
from bodydyn.signals.series import Series
from bodydyn.workflows.demo import scores
from bodydyn.workflows.demo.robot import Outcome

_SENSORS = {
    "raw_plate": "Encoders and the raw plate",
    "recalibrated_plate": "Encoders and the recalibrated plate",
    "imus_and_plate": "IMUs and the recalibrated plate",
    "all_sensors": "Encoders, torques and the recalibrated plate",
}


def _scores(outcome: Outcome, found: Identification) -> dict[str, float]:
    assert found.payload is not None
    return {
        "payload": found.payload.mass,
        "payload_sigma": found.payload.mass_sigma,
        "torque_error": scores.torque_error(
            outcome.scene.subject, found.urdf, outcome.scene.true_urdf
        ),
    }


def _angles(outcome: Outcome) -> tuple[Series, Series]:
    angles = Series(outcome.motion.times, outcome.motion.positions)
    return angles, scores.angle_errors(outcome.scene, angles)


def summary(outcome: Outcome) -> dict[str, Any]:
    return {
        "cop_error": scores.cop_errors(outcome.before, outcome.after),
        "angle_error": scores.worst(_angles(outcome)[1]),
        "true_payload": outcome.scene.payload_mass,
        "identified": {name: _scores(outcome, own) for name, own in outcome.identified.items()},
        "lift": scores.lifts(outcome.forces),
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
    return Section(
        "A simulated arm on a force plate",
        f"{scores.of_plate(figures)}\n"
        f"Three IMUs give the worst of seven joints to {np.degrees(figures['angle_error']):.2f}°.\n"
        f"What the loaded arm can lift: {scores.of_lifts(figures)}.",
        [("Identified from", "Payload", "Torque error in another motion"), *rows],
    )


def sections(outcome: Outcome) -> list[Section]:
    from bodydyn.workflows.demo import pictures

    return [
        pictures.plate_section(
            outcome.before, outcome.after, outcome.calibration.held_out_cop_error
        ),
        pictures.imu_section(outcome.scene.joints, *_angles(outcome)),
        pictures.force_section(
            scores.solids(outcome.forces),
            "The forces that the tool can exert at rest, with the payload.",
        ),
    ]
