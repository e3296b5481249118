"""Bags of messages that ROS itself has serialised."""

from pathlib import Path

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore


def write_bag(path, kinds, messages, storage=StoragePlugin.MCAP):
    """`kinds` has each topic's class, and `messages` its bytes."""
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in (Path(__file__).parents[2] / "msg").glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), f"bodydyn_ros/msg/{file.stem}"))
    with Writer(path, version=9, storage_plugin=storage) as writer:
        for topic, kind in kinds.items():
            name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            link = writer.add_connection(f"/{topic}", name, typestore=types)
            for number, data in enumerate(messages[topic], 1):
                writer.write(link, number, data)
