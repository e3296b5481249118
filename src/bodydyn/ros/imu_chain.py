"""The imu_chain node: joint angles and rates from IMUs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from sensor_msgs.msg import Imu, JointState
from std_srvs.srv import Trigger

from bodydyn import imu
from bodydyn.errors import InputError
from bodydyn.model.body import by_joint
from bodydyn.ros import convert
from bodydyn.ros.body_node import BodyNode, BodySettings
from bodydyn.ros.parameters import parameter
from bodydyn.workflows.assignments import parse_assignments
from bodydyn_ros.msg import JointEstimate

LOOPED = 1.0  # s: a step back this long is a recording that starts again


@dataclass(frozen=True)
class Settings(BodySettings):
    imu_topics: tuple[str, ...] = parameter(
        (),
        "One topic per IMU, whose frame_id is its link. The first sets the output's rate.",
        of=str,
    )
    floating_base: bool = parameter(False, "Whether the root link moves freely.")
    start: tuple[str, ...] = parameter(
        (), "JOINT=RAD at the start and at ~/reset; other joints are at zero.", live=True, of=str
    )
    start_sigma: float = parameter(
        imu.Settings.start_sigma, "How well the start is known, rad.", (1e-4, 1), live=True
    )
    gyro_noise: float = parameter(imu.Settings.gyro_noise, "rad/s/√Hz.", (1e-6, 1), live=True)
    gyro_bias: float = parameter(imu.Settings.gyro_bias, "Its size, rad/s.", (1e-6, 1), live=True)
    accelerometer_noise: float = parameter(
        imu.Settings.accelerometer_noise, "m/s²/√Hz.", (1e-5, 10), live=True
    )
    accelerometer_bias: float = parameter(
        imu.Settings.accelerometer_bias, "Its size, m/s².", (1e-5, 10), live=True
    )


class ImuChain(BodyNode[Settings]):
    def __init__(self) -> None:
        super().__init__("imu_chain", Settings)
        self._start = parse_assignments(self.settings.start)
        self._tracker: imu.Tracker | None = None
        self._newest: dict[str, tuple[str, float]] = {}  # by topic: its link and last stamp
        self._states = self.create_publisher(JointState, "imu_joint_states", 100)
        self._estimates = self.create_publisher(JointEstimate, "~/estimate", 100)
        self._streams = {
            topic: self.listen(Imu, topic, partial(self._on_imu, topic))
            for topic in self.settings.imu_topics
        }
        self.find_body()
        self.serve(Trigger, "~/reset", self._on_reset)

    def adopt(self, settings: Settings) -> None:
        """Changes take effect at the next reset."""
        start = parse_assignments(settings.start)
        if self.body is not None:
            by_joint(self.body.joints, start)
        self._start, self.settings = start, settings

    def problems(self) -> Iterable[str]:
        yield from [self.no_body] * (self.body is None)
        yield from ["No IMUs: set imu_topics."] * (not self._streams)
        for stream in self._streams.values():
            yield from stream.silence
        if self._tracker and self._tracker.restarts:
            yield "After a gap, joints that gravity does not show may be off; call ~/reset."

    def on_body(self) -> None:
        self._tracker = None

    def _on_imu(self, topic: str, message: Imu) -> None:
        link, time = message.header.frame_id, convert.seconds(message)
        if topic in self._newest:
            last_link, last_time = self._newest[topic]
            if link != last_link:
                raise InputError(
                    f"{topic} carries both '{last_link}' and '{link}'; give each a topic."
                )
            if time < last_time - LOOPED:
                self._tracker, self._newest = None, {}
        self._newest[topic] = link, time
        if self.body is None or len(self._newest) < len(self._streams):
            return
        if self._tracker is None:
            shared = vars(imu.Settings()).keys() & vars(self.settings).keys()
            settings = imu.Settings(**{name: getattr(self.settings, name) for name in shared})
            links = [self._newest[topic][0] for topic in self._streams]
            self._tracker = imu.Tracker(self.body, links, self._start, settings)
        reading = convert.xyz(message.linear_acceleration) + convert.xyz(message.angular_velocity)
        for estimate in self._tracker.add(link, time, reading):
            self._publish(estimate, self.body.joints)

    def _publish(self, estimate: imu.Estimate, joints: list[str]) -> None:
        state = convert.joint_message(
            estimate.time, joints, position=estimate.positions, velocity=estimate.velocities
        )
        self._estimates.publish(
            JointEstimate(
                header=state.header,
                name=joints,
                position=state.position,
                velocity=state.velocity,
                sigma=convert.floats(estimate.sigmas),
                consistent=estimate.consistent,
            )
        )
        # A JointState cannot say that it is in doubt, so it is withheld.
        if estimate.consistent:
            self._states.publish(state)
        else:
            self.diagnostics.fault(
                "consistency",
                "The IMUs contradict the URDF. Check each one's mounting, that rates are in "
                "rad/s, and floating_base.",
            )

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> str:
        self.require_body()
        self._tracker, self._newest = None, {}
        return "Starting again from the start pose. Hold still there for two seconds."


create = ImuChain
