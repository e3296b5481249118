"""Publishing markers, fast even with thousands of points."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from rclpy.serialization import serialize_message
from visualization_msgs.msg import Marker, MarkerArray

from bodydyn.arrays import Array
from bodydyn.ros.convert import point, set_xyz

# Markers expire, so that nothing stale stays on screen when an input or the node stops.
LIFETIME = Duration(sec=2)

_PLACEHOLDER = (1.2345678e300, -2.3456789e300, 3.4567891e300)
_PLACEHOLDER_BYTES = struct.pack("=I3d", 1, *_PLACEHOLDER)


class Canvas:
    """Draw each frame's markers, then `show` them. Those not drawn again are deleted.

    A `Point` object costs more than the vertex it holds took to compute. So a marker is
    serialised with one placeholder point, whose bytes are then swapped for the array's. Points
    are multiples of eight bytes, which leaves the alignment of all that follows unchanged.
    """

    def __init__(self, node: Node, frame: str) -> None:
        self._publisher = node.create_publisher(MarkerArray, "~/markers", 2)
        self._frame = frame
        self._shown: dict[tuple[str, int], Marker] = {}
        self._drawn: dict[tuple[str, int], Marker] = {}
        self._points: list[Array] = []

    @property
    def watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def shape(
        self, key: tuple[str, int], kind: int, colour: Sequence[float], scale: Iterable[float]
    ) -> Marker:
        """A marker to finish. It is the one of the last frame, if it was drawn there."""
        marker = self._shown.get(key)
        if marker is None or marker.type != kind:
            marker = Marker(ns=key[0], id=key[1], type=kind, lifetime=LIFETIME)
            marker.header.frame_id = self._frame  # with a zero stamp, which means the latest
        rgba = marker.color
        rgba.r, rgba.g, rgba.b, rgba.a = map(float, colour)
        set_xyz(marker.scale, scale)
        self._drawn[key] = marker
        return marker

    def points(
        self,
        key: tuple[str, int],
        kind: int,
        colour: Sequence[float],
        scale: Iterable[float],
        points: Array,
    ) -> None:
        """Triangles, lines, dots or an arrow, from (..., 3) points. None draws nothing."""
        if points.size:
            marker = self.shape(key, kind, colour, scale)
            marker.points = marker.points or [point(_PLACEHOLDER)]
            self._points.append(points)

    def lines(
        self, key: tuple[str, int], colour: Sequence[float], width: float, ends: Array
    ) -> None:
        self.points(key, Marker.LINE_LIST, colour, (width, 0, 0), ends)

    def text(
        self, key: tuple[str, int], colour: Sequence[float], height: float, at: Array, words: str
    ) -> None:
        marker = self.shape(key, Marker.TEXT_VIEW_FACING, colour, (0, 0, height))
        marker.text = words
        set_xyz(marker.pose.position, at)

    def show(self) -> None:
        gone = [
            Marker(ns=name, id=number, action=Marker.DELETE, header=marker.header)
            for (name, number), marker in self._shown.items()
            if (name, number) not in self._drawn
        ]
        markers, arrays = [*self._drawn.values(), *gone], self._points
        self._shown, self._drawn, self._points = self._drawn, {}, []
        if not markers:
            return
        first, *rest = serialize_message(MarkerArray(markers=markers)).split(_PLACEHOLDER_BYTES)
        parts = [first]
        for points, following in zip(arrays, rest, strict=True):
            parts += [
                struct.pack("=I", points.size // 3),
                np.asarray(points, float).tobytes(),
                following,
            ]
        self._publisher.publish(b"".join(parts))


def set_pose(marker: Marker, pose: Array) -> None:
    place, turn = marker.pose.position, marker.pose.orientation
    values = pin.SE3ToXYZQUATtuple(pin.SE3(pose))
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = values
