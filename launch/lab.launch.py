"""The four jobs on real sensors. Start the sensors' drivers beside it."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from bodydyn.ros.launching import common_arguments, given, motion_argument, node, rviz


def nodes(context: LaunchContext) -> list[Action]:
    with_body = ["bsip", "capacity"] + ["imu_chain"] * (given(context, "motion") == "imu")
    return [
        node(context, "force_plate"),
        *(node(context, executable, urdf=given(context, "urdf")) for executable in with_body),
        rviz(context),
    ]


def generate_launch_description() -> LaunchDescription:
    urdf = DeclareLaunchArgument(
        "urdf", default_value="", description="A URDF file, if nothing publishes robot_description"
    )
    return LaunchDescription(
        [urdf, motion_argument(), *common_arguments("lab.yaml"), OpaqueFunction(function=nodes)]
    )
