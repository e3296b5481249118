"""The kernel is compiled on first use. This brings that forward."""

import numpy as np

from bodydyn.capacity.robot import velocity_polytope


def warm_up() -> None:
    """Compile or load the whole kernel now, so that the first real call is as fast as the rest."""
    cube = velocity_polytope(np.eye(3), -np.ones(3), np.ones(3))
    cube.support(cube.vertices[cube.edges[0]])
    cube.inscribed_ball()
