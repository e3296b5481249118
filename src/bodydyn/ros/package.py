"""What the installed ROS package holds."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory

PACKAGE = "bodydyn_ros"
_EVERY_SCENE = ("simulator", "force_plate", "bsip", "imu_chain", "capacity")
SIM_NODES = {"robot": _EVERY_SCENE, "human": (*_EVERY_SCENE, "mocap")}
SIM_PARAMETERS = {"robot": "sim.yaml", "human": "sim_human.yaml"}


def config_file(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE)) / "config" / name)
