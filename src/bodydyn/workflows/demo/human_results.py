"""The outcome of the human scene, held against the simulator's truth."""

from typing import Any

import numpy as np

from bodydyn.arrays import rms_length
from bodydyn.model.body import Body
from bodydyn.report.page import Section
from bodydyn.signals.series import Series
from bodydyn.workflows.demo import scores
from bodydyn.workflows.demo.human import Outcome

_MODELS = {
    "tables": "The tables alone",
    "raw_plate": "Markers and the raw plate",
    "recalibrated_plate": "Markers and the recalibrated plate",
}


def _mass(urdf: str) -> float:
    return float(sum(own[0] for own in Body(urdf).link_parameters.values()))


def _scores(outcome: Outcome, urdf: str) -> dict[str, float]:
    errors = scores.load_errors(outcome.scene.subject, urdf, outcome.scene.true_urdf)
    return {
        "mass": _mass(urdf),
        "force_error": rms_length(errors[:, :3]),
        "moment_error": rms_length(errors[:, 3:6]),
    }


def _leg_angles(outcome: Outcome) -> tuple[list[str], Series, Series]:
    """The hips and the knees by the IMUs, and their errors."""
    motion, joints = outcome.motion, outcome.scene.joints
    legs = [j for j, name in enumerate(joints) if "_hip_" in name or "_knee_" in name]
    angles = Series(motion.times, motion.positions)
    both = (angles, scores.angle_errors(outcome.scene, angles))
    found, errors = (Series(own.times, own.values[:, legs]) for own in both)
    return [joints[j] for j in legs], found, errors


def summary(outcome: Outcome) -> dict[str, Any]:
    scene = outcome.scene
    urdfs = {"tables": scene.urdf} | {name: own.urdf for name, own in outcome.identified.items()}
    return {
        "cop_error": scores.cop_errors(outcome.before, outcome.after),
        "marker_angle_error": scores.worst(scores.angle_errors(scene, outcome.tracking.positions)),
        "angle_error": scores.worst(_leg_angles(outcome)[2]),
        "true_mass": _mass(scene.true_urdf),
        "identified": {name: _scores(outcome, urdf) for name, urdf in urdfs.items()},
        "lift": scores.lifts(outcome.forces),
    }


def brief(figures: dict[str, Any]) -> Section:
    """Of a `summary`."""
    rows = [
        (
            _MODELS[name],
            f"{own['mass']:.2f} kg",
            f"{own['force_error']:.1f} N",
            f"{own['moment_error']:.2f} N·m",
        )
        for name, own in figures["identified"].items()
    ]
    by_markers, by_imus = np.degrees([figures["marker_angle_error"], figures["angle_error"]])
    return Section(
        "A simulated person on a force plate",
        f"The errors are of the ground reaction, in another motion.\n{scores.of_plate(figures)}\n"
        f"Markers give the worst of 35 joints to {by_markers:.1f}°, and five IMUs the hips and "
        f"knees to {by_imus:.1f}°.\nWhat the right hand can lift: {scores.of_lifts(figures)}.",
        [
            ("Identified from", "Mass", "Force error", "Moment error"),
            *rows,
            ("Truth", f"{figures['true_mass']:.2f} kg", "", ""),
        ],
    )


def sections(outcome: Outcome) -> list[Section]:
    from bodydyn.workflows.demo import pictures

    return [
        pictures.plate_section(
            outcome.before, outcome.after, outcome.calibration.held_out_cop_error
        ),
        pictures.imu_section(*_leg_angles(outcome), "The hips and the knees, from five IMUs."),
        pictures.mass_section(outcome.identified["recalibrated_plate"], outcome.scene.true_urdf),
        pictures.force_section(
            scores.solids(outcome.forces), "The forces that the right hand can exert at rest."
        ),
    ]
