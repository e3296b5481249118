"""The plates and the load cell of a ROS 2 bag, read without ROS."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bodydyn.errors import BodydynError, InputError, unknown
from bodydyn.formats.facts import Facts
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.signals.series import Buffer, Series

WRENCH = "geometry_msgs/msg/WrenchStamped"


def read_bag(path: Path, facts: Facts) -> SensorRecording:
    """Wrenches are taken as they were published, at the times of their stamps."""
    try:
        streams = _wrenches(path, facts.topics)
    except BodydynError:
        raise
    except Exception as error:  # the library fails in whatever way the bytes make it
        raise InputError(f"'{path}' is not a readable ROS 2 bag ({error}).") from error
    cells = [streams.pop(topic) for topic in list(streams) if _is_cell(topic)]
    if not streams:
        raise InputError(f"'{path}' has no plate: no topic of {WRENCH} but a load cell's.")
    if len(cells) > 1:
        raise InputError(f"'{path}' has {len(cells)} load cells; choose the topics with --topic.")
    return SensorRecording(
        [PlateRecording(series, axes="plate") for series in streams.values()],
        cell=next((Series(cell.times, cell.values[:, :3]) for cell in cells), None),
        notes=tuple(f"Plate {n} is {topic}." for n, topic in enumerate(streams, 1)),
    )


def _is_cell(topic: str) -> bool:
    return topic.endswith("load_cell")


def _usual(topics: Iterable[str]) -> list[str]:
    """A bag of a running lab has each plate twice, and the raw one is what was measured."""
    every = sorted(topics)
    if any(topic.endswith("wrench_raw") for topic in every):
        return [topic for topic in every if topic.endswith("wrench_raw") or _is_cell(topic)]
    return every


def _wrenches(path: Path, topics: tuple[str, ...]) -> dict[str, Series]:
    from rosbags.rosbag2 import Reader
    from rosbags.typesys import Stores, get_typestore

    types = get_typestore(Stores.ROS2_JAZZY)
    with Reader(path) as bag:
        present = {c.topic for c in bag.connections if c.msgtype == WRENCH and c.msgcount}
        for topic in set(topics) - present:
            raise unknown("wrench topic", topic, sorted(present))
        buffers = {topic: Buffer(6) for topic in topics or _usual(present)}
        chosen = [connection for connection in bag.connections if connection.topic in buffers]
        for connection, _, data in bag.messages(chosen) if chosen else ():
            message: Any = types.deserialize_cdr(data, WRENCH)
            stamp, force, torque = message.header.stamp, message.wrench.force, message.wrench.torque
            buffers[connection.topic].append(
                stamp.sec + 1e-9 * stamp.nanosec,
                (force.x, force.y, force.z, torque.x, torque.y, torque.z),
            )
    for topic, buffer in buffers.items():
        if len(buffer) < 2:
            raise InputError(f"The stamps on {topic} in '{path}' do not advance.")
    return {topic: buffer.series() for topic, buffer in buffers.items()}
