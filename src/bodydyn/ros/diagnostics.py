"""What a node says about its health, once a second on /diagnostics."""

import time
from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from bodydyn.errors import InsufficientDataError

REMEMBERED = 3.0  # s for which a passing fault stays in the diagnostics
SILENT_AFTER = 1.0  # s


class Stream:
    """Whether a subscribed topic is alive."""

    def __init__(self, topic: str) -> None:
        self.topic, self.count, self._heard = topic, 0, -float("inf")
        self.emptied = 0
        """How often its queue has been found empty."""

    def note(self) -> None:
        self.count += 1
        self._heard = time.monotonic()

    @property
    def silence(self) -> list[str]:
        """A sentence if it is silent, and otherwise none."""
        quiet = time.monotonic() - self._heard
        if quiet < SILENT_AFTER:
            return []
        return [
            f"{self.topic} has gone silent." if self.count else f"Nothing has come on {self.topic}."
        ]

    def require(self) -> None:
        if silence := self.silence:
            raise InsufficientDataError(f"{silence[0]} Start its publisher, then call again.")


class Diagnostics:
    def __init__(self, node: Node, standing: Callable[[], Iterable[str]]) -> None:
        """`standing` gives the problems that hold at the moment."""
        self._node, self._standing = node, standing
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._faults: dict[str, tuple[str, float]] = {}
        self.streams: list[Stream] = []

    def fault(self, source: str, message: str) -> None:
        """Note a passing fault. It is logged once for as long as that source keeps failing."""
        if source not in self._faults:
            self._node.get_logger().warning(message)
        self._faults[source] = message, time.monotonic() + REMEMBERED

    def publish(self) -> None:
        now = time.monotonic()
        faults = self._faults.copy()  # a stream's own thread may add to them
        for source in [source for source, (_, until) in faults.items() if until <= now]:
            del self._faults[source], faults[source]
        problems = dict.fromkeys([*(text for text, _ in faults.values()), *self._standing()])
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name(),
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            message=" ".join(problems) or "OK",
            values=[KeyValue(key=f"{s.topic} messages", value=str(s.count)) for s in self.streams],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
