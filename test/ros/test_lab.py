"""The simulated lab, as plain processes and under the real launch."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

from bodydyn.report.page import render_html
from bodydyn.ros.demo import results
from bodydyn.ros.demo.processes import simulated_lab
from support.human_scenario import check_person
from support.scenario import check_lab

pytestmark = pytest.mark.whole_lab


def run_scene(client, tmp_path, scene, check):
    with simulated_lab(tmp_path, scene=scene) as nodes:
        outcome = check(client)
    assert {name: node.returncode for name, node in nodes.items()} == dict.fromkeys(nodes, 0)
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
    return outcome


def test_the_person_as_plain_processes(client, tmp_path):
    run_scene(client, tmp_path, "human", check_person)


def test_the_robot_as_plain_processes(client, tmp_path):
    outcome = run_scene(client, tmp_path, "robot", check_lab)
    page = render_html("demo", results.sections(outcome))
    assert page.count('src="data:image/png') == page.count("src=") == 3


@pytest.mark.skipif(
    not importlib.util.find_spec("launch_testing"),
    reason="launch_testing comes with a ROS 2 install, and is not among the wheels",
)
@pytest.mark.parametrize("scene", ["robot", "human"])
def test_under_launch_testing(client, monkeypatch, scene):
    """The client's fixture gives the launch its own domain."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    test = Path(__file__).with_name("launch_sim.py")
    run = subprocess.run(
        [sys.executable, "-m", "launch_testing.launch_test", test, f"scene:={scene}"],
        capture_output=True,
        text=True,
        timeout=600,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert run.stderr.count("Ran 1 test") == 2
