"""The IMUs and the encoders of a ROS 2 bag."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bodydyn.errors import InputError, unknown
from bodydyn.formats.bag_file import Bag, opened
from bodydyn.formats.recording import SensorRecording
from bodydyn.signals.series import Buffer, Series

IMU, JOINT_STATE = "sensor_msgs/msg/Imu", "sensor_msgs/msg/JointState"


def read_imu_bag(path: Path, topics: Sequence[str] = ()) -> SensorRecording:
    """An IMU is named by its frame_id. Without `topics`, joints come from joint_states alone."""
    with opened(path) as bag:
        imus, states = bag.topics(IMU), bag.topics(JOINT_STATE)
        for topic in set(topics) - {*imus, *states}:
            raise unknown("IMU or joint topic", topic, imus + states)
        # An orientation filter republishes data_raw as data.
        usual = [topic for topic in imus if topic + "_raw" not in imus]
        usual += [topic for topic in states if topic.rpartition("/")[2] == "joint_states"]
        readings, notes = _readings(path, bag, [t for t in topics or usual if t in imus])
        joints, positions = _positions(bag, [t for t in topics or usual if t in states])
    signals = {"position": positions} if joints else {}
    return SensorRecording(joints=joints, joint_signals=signals, imus=readings, notes=notes)


def _readings(path: Path, bag: Bag, topics: list[str]) -> tuple[dict[str, Series], tuple[str, ...]]:
    buffers: dict[str, Buffer] = defaultdict(lambda: Buffer(6))
    sources: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for topic, time, message in bag.messages(topics):
        name = message.header.frame_id or topic
        if sources.setdefault(name, topic) != topic:
            raise InputError(
                f"In '{path}', {sources[name]} and {topic} both have the frame '{name}'. Choose "
                "with --topic."
            )
        force, turn = message.linear_acceleration, message.angular_velocity
        buffers[name].append(time, (force.x, force.y, force.z, turn.x, turn.y, turn.z))
        counts[name] += 1
    for name, buffer in buffers.items():
        if len(buffer) < 2:
            raise InputError(f"The stamps on {sources[name]} in '{path}' do not advance.")
    notes = tuple(
        f"{counts[name] - len(buffer)} stamps of '{name}' repeat or go back, and are left out."
        for name, buffer in buffers.items()
        if len(buffer) < counts[name]
    )
    return {name: buffer.series() for name, buffer in buffers.items()}, notes


def _positions(bag: Bag, topics: list[str]) -> tuple[list[str], Series]:
    """NaN where a message lacks a joint."""
    buffers: dict[str, Buffer] = defaultdict(lambda: Buffer(1))
    for _, time, message in bag.messages(topics):
        for joint, position in zip(message.name, message.position):
            buffers[joint].append(time, (position,))
    each = [buffer.series() for buffer in buffers.values()]
    times = np.unique(np.concatenate([[], *(own.times for own in each)]))
    values = np.full((len(times), len(each)), np.nan)
    for column, own in zip(values.T, each):
        column[np.searchsorted(times, own.times)] = own.values[:, 0]
    return list(buffers), Series(times, values)
