"""The messages of a ROS 2 bag, read without ROS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bodydyn.errors import BodydynError, InputError


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".mcap", ".db3")


class Bag:
    def __init__(self, reader: Any, deserialize: Callable[[Any, str], Any]) -> None:
        self._reader, self._deserialize = reader, deserialize

    def topics(self, kind: str) -> list[str]:
        return sorted(
            {c.topic for c in self._reader.connections if c.msgtype == kind and c.msgcount}
        )

    def messages(self, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
        """Each with its topic and the time of its stamp."""
        chosen = [own for own in self._reader.connections if own.topic in topics]
        for connection, _, data in self._reader.messages(chosen) if chosen else ():
            message = self._message(data, connection.msgtype)
            stamp = message.header.stamp
            yield connection.topic, stamp.sec + 1e-9 * stamp.nanosec, message

    def _message(self, data: bytes, kind: str) -> Any:
        from rosbags.serde import SerdeError

        # Jazzy's serialize_message leaves four stray bytes at the end for each empty float64[].
        for stray in (0, 4, 8):
            with suppress(SerdeError):
                return self._deserialize(data[: len(data) - stray], kind)
        return self._deserialize(data[:-12], kind)


@contextmanager
def opened(path: Path) -> Iterator[Bag]:
    from rosbags.rosbag2 import Reader
    from rosbags.typesys import Stores, get_typestore

    try:
        with Reader(path) as reader:
            yield Bag(reader, get_typestore(Stores.ROS2_JAZZY).deserialize_cdr)
    except BodydynError:
        raise
    except Exception as error:  # the library fails in whatever way the bytes make it
        raise InputError(f"'{path}' is not a readable ROS 2 bag ({error}).") from error
