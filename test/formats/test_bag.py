import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from bodydyn import BodydynError
from bodydyn.formats import Facts, read_recording
from support.data import needs

WRENCH = "geometry_msgs/msg/WrenchStamped"
TOPICS = ("/left/wrench_raw", "/left/wrench", "/right/wrench_raw", "/load_cell")


@pytest.fixture(params=[StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def bag(request, tmp_path):
    """The messages are serialised by ROS itself, and arrive a second after their stamps."""
    needs("rclpy")
    from rclpy.serialization import serialize_message

    from bodydyn.ros.convert import wrench_message

    with Writer(tmp_path / "bag", version=9, storage_plugin=request.param) as writer:
        for number, topic in enumerate(TOPICS):
            link = writer.add_connection(topic, WRENCH, typestore=get_typestore(Stores.ROS2_JAZZY))
            for row in range(5):
                message = wrench_message(100 + row / 4, "plate", np.arange(6.0) + 10 * number + row)
                writer.write(link, int(1e9 * (101 + row / 4)), serialize_message(message))
    return tmp_path / "bag"


def test_the_raw_plates_and_the_cell(bag):
    for path in (bag, next(bag.glob("bag*"))):
        recording = read_recording(path)
        assert [plate.wrench.values[1, 5] for plate in recording.plates] == [6, 26]
        np.testing.assert_array_equal(recording.cell.values[0], [30, 31, 32])
        np.testing.assert_array_equal(recording.cell.times, 100 + np.arange(5) / 4)


def test_chosen_topics(bag):
    (plate,) = read_recording(bag, Facts(topics=("/left/wrench",))).plates
    assert plate.wrench.values[0, 0] == 10
    with pytest.raises(BodydynError, match=r"no wrench topic '/left'\. Choose from: /left/wrench,"):
        read_recording(bag, Facts(topics=("/left",)))
    with pytest.raises(BodydynError, match="not a readable ROS 2 bag"):
        read_recording(bag.parent)
