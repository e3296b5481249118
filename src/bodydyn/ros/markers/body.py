"""The body itself, from its URDF's visuals or else as a stick figure."""

import numpy as np
from visualization_msgs.msg import Marker

from bodydyn.model import inertia, urdf
from bodydyn.model.dynamics import Mechanism, Robot
from bodydyn.ros.markers.canvas import Canvas

GREY, BONE, GOLD = (0.7, 0.7, 0.72, 1.0), (0.9, 0.87, 0.78, 1.0), (0.95, 0.75, 0.1, 0.5)
_KINDS = {
    "box": Marker.CUBE,
    "cylinder": Marker.CYLINDER,
    "sphere": Marker.SPHERE,
    "mesh": Marker.MESH_RESOURCE,
}


class BodyDrawing:
    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism = mechanism
        self._visuals = []
        if isinstance(mechanism, Robot):
            self._visuals = urdf.visuals(urdf.parse(mechanism.body.urdf))
        self._links = [visual.link for visual in self._visuals]
        self._offsets = np.array([visual.pose for visual in self._visuals])

    def draw(self, canvas: Canvas) -> None:
        """In the state that the mechanism was last evaluated in."""
        if not (isinstance(self._mechanism, Robot) and self._visuals):
            canvas.lines(("body", 0), BONE, 0.012, self._mechanism.skeleton())
            return
        poses = self._mechanism.link_poses(self._links) @ self._offsets
        for number, (visual, pose) in enumerate(zip(self._visuals, poses)):
            colour = GREY if visual.colour is None else tuple(visual.colour)
            canvas.shape(
                ("body", number), _KINDS[visual.shape], colour, visual.size, pose, visual.filename
            )


def draw_masses(canvas: Canvas, robot: Robot) -> None:
    """A ball of water of each link's mass, at its centre of mass."""
    masses = robot.body.link_parameters
    for number, (parameters, pose) in enumerate(
        zip(masses.values(), robot.link_poses(list(masses)))
    ):
        mass, centre, _ = inertia.to_central(parameters)
        diameter = np.cbrt(6 * mass / (1000 * np.pi))
        pose[:3, 3] += pose[:3, :3] @ centre
        canvas.shape(("masses", number), Marker.SPHERE, GOLD, [diameter] * 3, pose)
