"""The plates and the load cell of a ROS 2 bag."""

from collections.abc import Iterable
from pathlib import Path

from bodydyn.errors import InputError, unknown
from bodydyn.formats.bag_file import Bag, opened
from bodydyn.formats.facts import Facts
from bodydyn.formats.imu_bag import IMU, read_imu_bag
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.signals.series import Buffer, Series

WRENCH = "geometry_msgs/msg/WrenchStamped"


def read_bag(path: Path, facts: Facts) -> SensorRecording:
    """Wrenches as they were published, at the times of their stamps; without any, the IMUs."""
    with opened(path) as bag:
        if bag.topics(IMU) and not bag.topics(WRENCH):
            return read_imu_bag(path, facts.topics)
        streams = _wrenches(path, bag, facts.topics)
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


def _wrenches(path: Path, bag: Bag, topics: tuple[str, ...]) -> dict[str, Series]:
    present = bag.topics(WRENCH)
    for topic in set(topics) - set(present):
        raise unknown("wrench topic", topic, present)
    buffers = {topic: Buffer(6) for topic in topics or _usual(present)}
    for topic, time, message in bag.messages(list(buffers)):
        force, torque = message.wrench.force, message.wrench.torque
        buffers[topic].append(time, (force.x, force.y, force.z, torque.x, torque.y, torque.z))
    for topic, buffer in buffers.items():
        if len(buffer) < 2:
            raise InputError(f"The stamps on {topic} in '{path}' do not advance.")
    return {topic: buffer.series() for topic, buffer in buffers.items()}
