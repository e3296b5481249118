"""What the installed ROS package holds."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory

PACKAGE = "bodydyn_ros"
SIM_NODES = ("simulator", "force_plate", "bsip", "imu_chain", "capacity")


def config_file(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE)) / "config" / name)
