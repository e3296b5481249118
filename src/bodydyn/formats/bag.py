"""The plates and the load cell of a ROS 2 bag."""

from collections.abc import Iterable
from pathlib import Path

from bodydyn.errors import InputError, unknown
from bodydyn.formats.bag_file import WRENCH, opened, wrenches
from bodydyn.formats.facts import Facts
from bodydyn.formats.imu_bag import IMU, read_imu_bag
from bodydyn.formats.recording import PlateRecording, SensorRecording
from bodydyn.signals.series import Series


def read_bag(path: Path, facts: Facts) -> SensorRecording:
    """Wrenches as they were published, at the times of their stamps; without any, the IMUs."""
    with opened(path) as bag:
        if bag.topics(IMU) and not bag.topics(WRENCH):
            return read_imu_bag(path, facts.topics)
        present = bag.topics(WRENCH)
        for topic in set(facts.topics) - set(present):
            raise unknown("wrench topic", topic, present)
        streams = wrenches(path, bag, list(facts.topics or _usual(present)))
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
