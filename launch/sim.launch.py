"""The simulated lab, with all four jobs."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from bodydyn.ros.launching import common_arguments, motion_argument, node, rviz
from bodydyn.ros.package import SIM_NODES


def nodes(context: LaunchContext) -> list[Action]:
    return [*(node(context, executable) for executable in SIM_NODES), rviz(context)]


def generate_launch_description() -> LaunchDescription:
    scene = DeclareLaunchArgument(
        "scene", default_value="robot", choices=["robot"], description="What to simulate"
    )
    return LaunchDescription(
        [scene, motion_argument(), *common_arguments("sim.yaml"), OpaqueFunction(function=nodes)]
    )
