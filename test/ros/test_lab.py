"""The simulated lab, as plain processes and under the real launch."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

from bodydyn.report.page import render_html
from bodydyn.ros.demo import results
from bodydyn.ros.demo.processes import simulated_lab
from support.scenario import check_lab


def test_as_plain_processes(client, tmp_path):
    with simulated_lab(tmp_path) as nodes:
        outcome = check_lab(client)
    assert {name: node.returncode for name, node in nodes.items()} == dict.fromkeys(nodes, 0)
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
    page = render_html("demo", results.sections(outcome))
    assert page.count('src="data:image/png') == page.count("src=") == 3


@pytest.mark.skipif(
    not importlib.util.find_spec("launch_testing"),
    reason="launch_testing comes with a ROS 2 install, and is not among the wheels",
)
def test_under_launch_testing(client, monkeypatch):
    """The client's fixture gives the launch its own domain."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    test = Path(__file__).with_name("launch_sim.py")
    run = subprocess.run(
        [sys.executable, "-m", "launch_testing.launch_test", test],
        capture_output=True,
        text=True,
        timeout=600,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert run.stderr.count("Ran 1 test") == 2
