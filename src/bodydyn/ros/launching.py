"""What the launch files share. Only they import it, since it needs `launch`."""

from typing import Any

from launch import LaunchContext, Substitution
from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from bodydyn.ros.package import PACKAGE, config_file


def common_arguments(parameter_file: str | Substitution) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(
            "params",
            default_value=PathJoinSubstitution([config_file(""), parameter_file]),
            description="The nodes' parameter file",
        ),
        DeclareLaunchArgument("rviz", default_value="true", description="Start RViz"),
        DeclareLaunchArgument("namespace", default_value="", description="For every node"),
    ]


def motion_argument(*more: str, default: str | Substitution = "encoders") -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        "motion",
        default_value=default,
        choices=["encoders", "imu", *more],
        description="Where joint motion comes from",
    )


def given(context: LaunchContext, argument: str) -> str:
    return LaunchConfiguration(argument).perform(context)


def node(context: LaunchContext, executable: str, inner: str = "", **parameters: Any) -> Node:
    """In the `inner` namespace. `parameters` that are not empty override the parameter file's."""
    from_imus = executable in ("bsip", "capacity") and given(context, "motion") == "imu"
    typed = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
        if value not in ("", [])
    }
    return Node(
        package=PACKAGE,
        executable=executable,
        namespace="/".join(filter(None, [given(context, "namespace").rstrip("/"), inner])),
        parameters=[given(context, "params"), *([typed] if typed else [])],
        remappings=[("joint_states", "imu_joint_states")] if from_imus else [],
        output="screen",
    )


def rviz(context: LaunchContext, layout: str = "lab.rviz") -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given(context, "namespace"),
        arguments=["-d", config_file(layout)],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
