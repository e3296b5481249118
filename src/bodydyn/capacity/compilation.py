"""The kernel is compiled on first use and cached. This says so, and can bring it forward."""

import logging

import numpy as np
from numba.core import event

from bodydyn.capacity.robot import velocity_polytope


class _Announcer(event.Listener):
    """numba raises this event only when its cache has nothing to offer."""

    announced = False

    def on_start(self, compiling: event.Event) -> None:
        module = compiling.data["dispatcher"].py_func.__module__
        if module.startswith("bodydyn.") and not self.announced:
            self.announced = True
            logging.getLogger("bodydyn").warning(
                "Compiling the capacity kernel. This takes half a minute, once per install."
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def warm_up() -> None:
    """Compile or load the whole kernel now, so that the first real call is as fast as the rest."""
    cube = velocity_polytope(np.eye(3), -np.ones(3), np.ones(3))
    cube.support(cube.vertices[cube.edges[0]])
    cube.inscribed_ball()
