"""A simulated lab: the truth, and what imperfect sensors make of it."""

from bodydyn.sim.arm import RobotScene
from bodydyn.sim.person import HumanScene

SCENES: dict[str, type[RobotScene] | type[HumanScene]] = {"robot": RobotScene, "human": HumanScene}

__all__ = ["HumanScene", "RobotScene"]
