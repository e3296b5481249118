"""A simulated lab: the truth, and what imperfect sensors make of it."""

from bodydyn.sim.scene import RobotScene

__all__ = ["RobotScene"]
