"""The manual's examples run, and its tables follow the code."""

import re
import shlex

import numpy as np
import pytest

from bodydyn.formats.plain_csv import write_plain_csv
from bodydyn.sim import RobotScene
from support import reference, reference_arm
from support.command import run
from support.data import needs

DOCS = reference.PAGE.parent


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(examples(page, "sh")).splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("bodydyn ")]


def test_the_reference_lists_every_parameter():
    needs("rclpy")
    page = reference.PAGE.read_text("utf-8")
    assert page == reference.refreshed(page), reference.__doc__
    assert page.count("| `fixed_frame` |") == 5


def test_the_robotics_toolbox_example():
    pytest.importorskip("roboticstoolbox")
    names = {}
    exec(*examples("capacity.md", "python"), names)
    puma, q, lift = names["puma"], names["q"], names["lift"]
    used = np.abs(puma.gravload(q) + lift.value * puma.jacob0(q)[2]) / names["tau"]
    assert lift.value > 0
    assert used.max() == pytest.approx(1)
    assert used.argmax() == lift.limits[0].number


def test_the_imu_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(reference_arm.urdf())
    for seed, name in enumerate(("warmup.csv", "trial.csv")):
        reference_arm.simulate(seed, ["upper_imu", "tip_imu"], 6).write(tmp_path / name)
    for words in commands("imu.md"):
        run(*words)
    assert {"joints.csv", "joints.mot", "rates.csv"} < {file.name for file in tmp_path.iterdir()}
    names = {}
    exec(*examples("imu.md", "python"), names)
    assert names["motion"].reliable.mean() > 0.9


def test_the_capacity_commands(tmp_path, monkeypatch):
    pytest.importorskip("myo_sim")
    monkeypatch.chdir(tmp_path)
    scene = RobotScene()
    scene.play_motion(3.0)
    joints = scene.advance(1.0)["encoders"]
    columns = {f"{name}_position": q for name, q in zip(scene.joints, joints.values.T)}
    write_plain_csv(tmp_path / "motion.csv", {"t": joints.times, **columns})
    (tmp_path / "arm.urdf").write_text(scene.urdf)
    for words in commands("capacity.md"):
        run(*words)
    assert {"pose.png", "lift.csv", "arm.html"} < {file.name for file in tmp_path.iterdir()}
