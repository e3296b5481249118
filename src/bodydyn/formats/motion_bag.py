"""A body's motion and loads in a ROS 2 bag, as the nodes would have heard them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bodydyn.errors import unknown
from bodydyn.formats.bag_file import WRENCH, Bag, opened, wrenches
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.signals.series import Buffer, Series

JOINT_STATE, POSE = "sensor_msgs/msg/JointState", "geometry_msgs/msg/PoseStamped"


def read_motion_bag(path: Path, topics: Sequence[str] = ()) -> SensorRecording:
    """Of each kind of message, the `topics` if they have any, and otherwise the usual ones."""
    with opened(path) as bag:
        every = [topic for kind in (JOINT_STATE, POSE, WRENCH) for topic in bag.topics(kind)]
        for topic in set(topics) - set(every):
            raise unknown("topic of joints, poses or wrenches", topic, every)
        plates = wrenches(path, bag, bag.chosen(WRENCH, topics, "wrench", "wrench_raw"))
        base = Buffer(7)
        for _, time, message in bag.messages(bag.chosen(POSE, topics, "base_pose")[:1]):
            at, turn = message.pose.position, message.pose.orientation
            base.append(time, (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w))
        states = bag.chosen(JOINT_STATE, topics, "joint_states", "imu_joint_states")
        return replace(
            joints_of(bag, states),
            plates=[PlateRecording(series, axes="plate") for series in plates.values()],
            base=base.series() if len(base) else None,
            notes=tuple(f"Plate {n} is {t}." for n, t in enumerate(plates, 1) if len(plates) > 1),
        )


def joints_of(bag: Bag, topics: list[str]) -> SensorRecording:
    """Each quantity at the stamps that have it. Between its own, a joint is interpolated."""
    buffers: dict[str, dict[str, Buffer]] = defaultdict(lambda: defaultdict(lambda: Buffer(1)))
    for _, time, message in bag.messages(topics):
        for quantity in ("position", "velocity", "effort"):
            for joint, value in zip(message.name, getattr(message, quantity)):
                if abs(value) < np.inf:
                    buffers[quantity][joint].append(time, (value,))
    joints, signals = list(dict.fromkeys(j for own in buffers.values() for j in own)), {}
    for quantity, by_joint in buffers.items():
        each = {joint: own.series() for joint, own in by_joint.items()}
        times = max(each.values(), key=len).times
        values = np.full((len(times), len(joints)), np.nan)
        for joint, own in each.items():
            gap = 5 * own.duration / len(own)
            covered = own.covers(times, gap)
            values[covered, joints.index(joint)] = own.at(times[covered])[:, 0]
        signals[quantity] = Series(times, values)
    return SensorRecording(joints=joints, joint_signals=signals)
