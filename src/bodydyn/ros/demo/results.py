"""The demo's outcome, held against the simulator's truth."""

import numpy as np

from bodydyn.arrays import rms_length
from bodydyn.model.body import Body
from bodydyn.model.dynamics import Robot
from bodydyn.report import figures
from bodydyn.report.page import Section, Table
from bodydyn.report.polytopes import Solid, polytope_views
from bodydyn.ros.demo.scenario import SITES, Capability, Outcome, PlateCheck
from bodydyn.signals.series import Series
from bodydyn.sim.scene import PLATE_SIZE
from bodydyn.workflows.capacity import Evaluator, Options
from bodydyn.workflows.metrics import Metric
from bodydyn.workflows.questions import ask


def cop_error(check: PlateCheck) -> float:
    return rms_length(check.measured - check.true)


def angle_errors(outcome: Outcome) -> Series:
    """In degrees."""
    estimated = outcome.imu_angles.where(outcome.true_angles.covers(outcome.imu_angles.times, 0.05))
    errors = estimated.values - outcome.true_angles.at(estimated.times)
    return Series(estimated.times, np.degrees(errors))


def worst_angle_error(outcome: Outcome) -> float:
    return float(np.sqrt(np.mean(angle_errors(outcome).values ** 2, axis=0)).max())


def true_lift(outcome: Outcome, capability: Capability) -> float:
    evaluator = Evaluator(Robot(Body(capability.true_urdf)), Options())
    pose = np.array(outcome.rest_pose.position)
    (force,) = evaluator.evaluate(
        [Metric("force", tuple(capability.polytope.links))], pose, 0 * pose
    )
    return ask(force, [0, 0, 1], None, False).reach


def summary(outcome: Outcome) -> Table:
    found, (nominal, empty, loaded) = outcome.identification, outcome.capabilities.values()
    before, after = (f"{1e3 * cop_error(c):.1f} mm" for c in (outcome.before, outcome.after))
    payload = f"{found.payload_mass:.3f} ± {found.payload_mass_sigma:.3f} kg"
    return [
        ("", "Before", "After", "Truth"),
        ("Centre-of-pressure error, RMS", before, after, ""),
        ("Payload", "", payload, f"{outcome.true_payload:.3f} kg"),
        ("Joint-angle error from IMUs, worst RMS", "", f"{worst_angle_error(outcome):.2f}°", ""),
        *(
            (label, f"{nominal.lift:.1f} N", f"{by.lift:.1f} N", f"{true_lift(outcome, by):.1f} N")
            for label, by in (
                ("Lifting capacity, empty", empty),
                ("Lifting capacity, loaded", loaded),
            )
        ),
    ]


def sections(outcome: Outcome) -> list[Section]:
    return [
        Section(
            "Summary",
            "A simulated arm on a force plate, measured through the nodes' topics and services. "
            "Before is the plate and the URDF as delivered; after is recalibrated and identified.",
            summary(outcome),
        ),
        _plate(outcome),
        _identification(outcome),
        _imus(outcome),
        _capacity(outcome),
    ]


def _plate(outcome: Outcome) -> Section:
    before, after = outcome.before, outcome.after
    checks = {
        f"{name}: {1e3 * cop_error(check):.1f} mm RMS": (check.true, check.measured)
        for name, check in (("Before", before), ("After", after))
    }
    text = (
        f"The load cell was recorded at {len(SITES)} sites, and the error measured elsewhere. "
        "The node's own figure, which predicts each site from the rest and so reaches beyond "
        f"them, is {1e3 * outcome.recalibration.calibration.held_out_cop_error:.1f} mm."
    )
    return Section("Force plate", text, figure=figures.cop_map(PLATE_SIZE, np.array(SITES), checks))


def _identification(outcome: Outcome) -> Section:
    found = outcome.identification
    rows = [
        (label, f"{getattr(found.prior, name):.2f}", f"{getattr(found.identified, name):.2f}")
        for label, name in (
            ("Base force (N)", "force_rms"),
            ("Base moment (N·m)", "moment_rms"),
            ("Joint torque (N·m)", "torque_rms"),
        )
    ]
    text = (
        "One recording without the payload and one with it. The identified model is tested on "
        "stretches left out of its fit."
    )
    return Section("Inertial parameters", text, [("RMS error", "URDF", "Identified"), *rows])


def _imus(outcome: Outcome) -> Section:
    angles = Series(outcome.imu_angles.times, np.degrees(outcome.imu_angles.values))
    panels = {"angle (°)": angles, "error (°)": angle_errors(outcome)}
    text = (
        "Seven joints from three IMUs. The first axis is vertical, so it is known only from its "
        "start, and drifts."
    )
    return Section(
        "Joint angles from IMUs", text, figure=figures.traces(panels, outcome.rest_pose.name)
    )


def _capacity(outcome: Outcome) -> Section:
    solids = [
        Solid(
            name,
            np.reshape(by.polytope.vertices, (-1, 3)),
            np.reshape(by.polytope.faces, (-1, 3)),
            colour,
        )
        for (name, by), colour in zip(outcome.capabilities.items(), ("0.5", "C0", "C1"))
    ]
    text = (
        "The forces that the tool can exert at the rest pose. The payload's weight shifts the "
        "whole set down."
    )
    return Section(
        "Force polytope", text, figure=polytope_views(solids, [f"F{a} (N)" for a in "xyz"])
    )
