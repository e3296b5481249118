"""Capacity at one pose or along a recording, as figures, a table and a picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bodydyn.arrays import Array, finite
from bodydyn.capacity import Ellipsoid
from bodydyn.errors import InputError, listing
from bodydyn.formats import read_recording
from bodydyn.formats.bag_file import is_bag
from bodydyn.formats.files import read_text
from bodydyn.formats.motion_bag import read_motion_bag
from bodydyn.model.body import Body, by_joint
from bodydyn.model.dynamics import Mechanism, Robot
from bodydyn.model.muscles import is_muscle_model, load_muscle_model
from bodydyn.report.page import Section, Table
from bodydyn.signals.filtering import derivative, smoothed
from bodydyn.signals.series import Series
from bodydyn.workflows.capacity import Evaluator, Result
from bodydyn.workflows.metrics import Metric
from bodydyn.workflows.questions import ask

VELOCITY_CUTOFF = 10.0  # Hz, where velocities must come from the positions
_ASKED_BY = {"reach": "direction", "reach_limits": "direction"} | dict.fromkeys(
    ("feasible", "margin", "margin_limits"), "point"
)


@dataclass(frozen=True)
class Brief:
    """What to find in each state."""

    evaluator: Evaluator
    metrics: Sequence[Metric]
    rows: Sequence[int]
    direction: Sequence[float] | None
    point: Sequence[float] | None

    def findings(self, result: Result) -> dict[str, Any]:
        shape = result.shape
        if isinstance(shape, Ellipsoid):
            return {"status": shape.status, "radii": shape.radii, "axes": shape.axes}
        answers = asdict(ask(result, self.direction, self.point, size=True))
        return {
            name: value
            for name, value in answers.items()
            if name not in _ASKED_BY or getattr(self, _ASKED_BY[name]) is not None
        }


@dataclass(frozen=True)
class Study:
    summary: dict[str, Any]
    table: Table
    section: Callable[[], Section]
    """Draws the figure, which takes longer than all the rest."""
    columns: dict[str, Array]


def load_mechanism(source: str) -> Mechanism:
    if is_muscle_model(source):
        return load_muscle_model(source)
    return Robot(Body(read_text(Path(source))))


def at_pose(brief: Brief, positions: Mapping[str, float], velocities: Mapping[str, float]) -> Study:
    joints = brief.evaluator.mechanism.joints
    q, dq = (finite("The pose", by_joint(joints, v), (None,)) for v in (positions, velocities))
    results = brief.evaluator.evaluate(brief.metrics, q, dq, brief.rows)
    found = {str(result.metric): brief.findings(result) for result in results}
    table = [("Metric", "Figure", "Value")] + [
        (metric * (name == "status"), name.replace("_", " "), _shown(value))
        for metric, findings in found.items()
        for name, value in findings.items()
        if _is_worth_a_row(name, findings)
    ]

    def section() -> Section:
        from bodydyn.workflows.plotting import pose_figure

        pose = ", ".join(f"{joint} = {value:g}" for joint, value in zip(joints, q))
        text = f"In SI units, along the world's axes, at {pose}."
        return Section("At one pose", text, table, pose_figure(results, brief.rows))

    for result in results:
        found[str(result.metric)] |= {"origin": result.origin, "joints": result.joints}
    return Study({"pose": dict(zip(joints, q)), "metrics": found}, table, section, {})


def _is_worth_a_row(name: str, findings: dict[str, Any]) -> bool:
    if name in ("volume_error", "ball_exact"):
        return bool(findings["volume_error"])
    return name != "axes" and (name == "status" or findings["status"] != "empty")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "none" if np.isnan(value) else f"{round(value, 12) + 0.0:.4g}"
    return value if isinstance(value, str) else listing(map(_shown, value), most=8)


def along_recording(brief: Brief, path: Path) -> Study:
    positions, velocities = _joint_motion(brief, path)
    numbers: dict[str, list[float]] = {}
    for q, dq in zip(tqdm(positions.values, unit="row", disable=None, leave=False), velocities):
        for result in brief.evaluator.evaluate(brief.metrics, q, dq, brief.rows):
            findings = brief.findings(result)
            findings |= {f"radius_{i}": r for i, r in enumerate(findings.get("radii", ()), 1)}
            for name, value in findings.items():
                if isinstance(value, float) and name != "volume_error":
                    numbers.setdefault(f"{result.metric}_{name}", []).append(value)
    columns = {name: np.array(values) for name, values in numbers.items()}
    ranges = {name: _range(positions.times, values) for name, values in columns.items()}
    table = [("Figure", "Least", "At (s)", "Greatest", "Rows without one")] + [
        (
            name,
            _shown(r["least"]),
            f"{r['time_of_least']:.3f}",
            _shown(r["greatest"]),
            str(r["undefined"]),
        )
        for name, r in ranges.items()
    ]

    def section() -> Section:
        from bodydyn.workflows.plotting import recording_figure

        text = f"{len(positions)} rows, in SI units. A gap is an empty or an unbounded set."
        figure = recording_figure(positions.times, brief.metrics, columns)
        return Section(f"Along {path.name}", text, table, figure)

    summary = {"rows": len(positions), "figures": ranges}
    return Study(summary, table, section, {"t": positions.times, **columns})


def _range(times: Array, values: Array) -> dict[str, Any]:
    known = ~np.isnan(values)
    if not known.any():
        return dict.fromkeys(("least", "time_of_least", "greatest"), np.nan) | {
            "undefined": len(values)
        }
    return {
        "least": values[known].min(),
        "time_of_least": times[known][values[known].argmin()],
        "greatest": values[known].max(),
        "undefined": int(np.sum(~known)),
    }


def _joint_motion(brief: Brief, path: Path) -> tuple[Series, Array]:
    """The rows that have every position needed. Joints that move no link in question are at 0."""
    joints = brief.evaluator.mechanism.joints
    recording = (read_motion_bag if is_bag(path) else read_recording)(path).spelled_as(joints, [])
    signals, needed = recording.joint_signals, brief.evaluator.needed(brief.metrics)
    named = recording.joints if "position" in signals else []
    if absent := [f"{joint}_position" for joint in needed if joint not in named]:
        raise InputError(f"'{path}' lacks the columns {listing(absent)}.")

    def arranged(series: Series) -> Array:
        values = np.zeros((len(series), len(joints)))
        for joint, column in zip(recording.joints, series.values.T):
            if joint in joints:
                values[:, joints.index(joint)] = (
                    column if joint in needed else np.nan_to_num(column)
                )
        return values

    every = arranged(signals["position"])
    keep = np.isfinite(every).all(axis=1)
    positions = Series(signals["position"].times[keep], every[keep])
    if not len(positions):
        raise InputError(f"No row of '{path}' has the positions of {listing(needed)}.")
    velocities = np.zeros_like(positions.values)
    if len(positions) > 1:
        unwrapped = Series(positions.times, np.unwrap(positions.values, axis=0))
        velocities = derivative(smoothed(unwrapped, VELOCITY_CUTOFF)).at(positions.times)
    if "velocity" in signals:
        stated = arranged(signals["velocity"])[keep]
        velocities = np.where(np.isfinite(stated), stated, velocities)
    return positions, velocities
