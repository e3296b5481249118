"""For `launch_test`; test_lab.py runs it, with scene:=robot or scene:=human."""

import unittest
from pathlib import Path

import launch_testing
import rclpy
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from bodydyn.ros.demo.client import Client
from bodydyn.ros.package import SIM_NODES
from support.human_scenario import check_person
from support.scenario import check_lab


def generate_test_description():
    file = Path(get_package_share_directory("bodydyn_ros")) / "launch" / "sim.launch.py"
    lab = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=[("rviz", "false")]
    )
    return LaunchDescription([lab, launch_testing.actions.ReadyToTest()])


class TestLab(unittest.TestCase):
    def test_scenario(self, test_args):
        rclpy.init(args=[])
        self.addCleanup(rclpy.shutdown)
        {"robot": check_lab, "human": check_person}[test_args["scene"]](Client())


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info, test_args):
        assert len(proc_info.process_names()) == len(SIM_NODES[test_args["scene"]])
        launch_testing.asserts.assertExitCodes(proc_info)
