"""The bsip node: records motion and loads, and identifies the body's inertial parameters."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import count

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from bodydyn.bsip import Identification, Recording, identify
from bodydyn.errors import InputError, InsufficientDataError, LimitError, unknown
from bodydyn.model.dynamics import Robot
from bodydyn.model.pose import from_xyz_rpy, wrench_map
from bodydyn.ros import convert
from bodydyn.ros.body_node import BodyNode, BodySettings
from bodydyn.ros.joint_states import LatestJoints
from bodydyn.ros.markers.body import draw_masses
from bodydyn.ros.markers.canvas import Canvas
from bodydyn.ros.node import LATCHED
from bodydyn.ros.parameters import ORIGIN, parameter
from bodydyn.workflows.recorder import Recorder
from bodydyn_ros.msg import FitError, IdentifiedParameters
from bodydyn_ros.srv import Identify, StartRecording

MOST_RECORDINGS = 100


@dataclass(frozen=True)
class Settings(BodySettings):
    plate_pose: tuple[float, ...] = parameter(
        ORIGIN, "The frame of the wrench topic in the fixed frame: x, y, z, roll, pitch, yaw."
    )
    cutoff: float = parameter(4.0, "Signals are low-passed at this many Hz.", (0.5, 100), live=True)
    longest_recording: float = parameter(
        1800.0, "A recording takes no more samples after this many seconds.", (1, 36000)
    )


class Bsip(BodyNode[Settings]):
    def __init__(self) -> None:
        super().__init__("bsip", Settings)
        self._recordings: dict[str, Recording] = {}
        self._recorded_joints: list[str] = []
        self._recorder: Recorder | None = None
        self._full_at, self._resets = 0.0, 0
        self._identified: Robot | None = None
        self._latest = LatestJoints()

        self._descriptions = self.create_publisher(String, "identified_description", LATCHED)
        self._parameters_out = self.create_publisher(
            IdentifiedParameters, "identified_parameters", LATCHED
        )
        self._canvas = Canvas(self, self.settings.fixed_frame)
        self._joints = self.listen(JointState, "joint_states", self._on_joints, polled=True)
        self._wrench = self.listen(WrenchStamped, "wrench", self._on_wrench, polled=True)
        self.every(0.05, self._draw)
        self.find_body()
        self.serve(StartRecording, "~/start_recording", self._on_start)
        self.serve(Trigger, "~/stop_recording", self._on_stop)
        self.serve(Identify, "~/identify", self._on_identify)
        self.serve(Trigger, "~/reset", self._on_reset)

    def problems(self) -> Iterable[str]:
        yield from [self.no_body] * (self.body is None) + self._joints.silence
        if self._wrench.count:
            yield from self._wrench.silence
        if self._recorder and not self._taking():
            yield "The recording has reached longest_recording; call ~/stop_recording."

    def on_body(self) -> None:
        """Recordings hold measurements only, so they stay while the joints are the same."""
        self._withdraw()
        if self.body is not None and self.body.joints != self._recorded_joints:
            self._recorded_joints, self._recordings, self._recorder = self.body.joints, {}, None

    def _withdraw(self) -> None:
        self._resets += 1
        if self._identified:
            self._identified = None
            self._descriptions.publish(String())
            self._parameters_out.publish(IdentifiedParameters())

    def _taking(self) -> Recorder | None:
        return self._recorder if time.monotonic() < self._full_at else None

    def _on_joints(self, state: JointState) -> None:
        self._latest.update(state)
        if recorder := self._taking():
            recorder.add_joints(convert.seconds(state), state.name, state.position, state.effort)

    def _on_wrench(self, message: WrenchStamped) -> None:
        if recorder := self._taking():
            recorder.add_wrench(convert.seconds(message), convert.wrench_values(message))

    def _draw(self) -> None:
        if self._identified and self._canvas.watched and not self._joints.silence:
            self._identified.dynamics(*self._latest.vectors(self._identified.joints), [])
            draw_masses(self._canvas, self._identified)
        self._canvas.show()

    def _on_start(self, request: StartRecording.Request, response: StartRecording.Response) -> str:
        body = self.require_body()
        if self._recorder:
            raise InputError(
                f"'{self._recorder.name}' is being recorded; call ~/stop_recording first."
            )
        if request.name in self._recordings:
            raise InputError(
                f"'{request.name}' is already recorded. Use another name, or call ~/reset."
            )
        if len(self._recordings) >= MOST_RECORDINGS:
            raise LimitError(f"{MOST_RECORDINGS} recordings is the limit; call ~/reset.")
        made_up = (name for n in count(1) if (name := f"recording_{n}") not in self._recordings)
        response.name = request.name or next(made_up)
        to_root = wrench_map(np.linalg.inv(body.base_pose) @ from_xyz_rpy(self.settings.plate_pose))
        self._recorder = Recorder(response.name, body.joints, body.continuous, to_root)
        self._full_at = time.monotonic() + self.settings.longest_recording
        advice = "Move every joint, then call ~/stop_recording."
        return " ".join([f"Recording '{response.name}'.", advice, *self._joints.silence])

    def _on_stop(self, request: Trigger.Request, response: Trigger.Response) -> str:
        if self._recorder is None:
            raise InputError("Nothing is being recorded; call ~/start_recording first.")
        try:
            recording = self._recorder.finish()
        except InsufficientDataError as error:
            raise InsufficientDataError(
                f"{error} Recording goes on; ~/reset abandons it."
            ) from error
        self._recordings[self._recorder.name], self._recorder = recording, None
        signals = ["motion"] + [s for s in ("torques", "wrench") if getattr(recording, s)]
        return (
            f"Kept {recording.name}: {recording.positions.duration:.1f} s of {', '.join(signals)}."
        )

    def _recording(self, name: str) -> Recording:
        if name not in self._recordings:
            raise unknown("recording", name, self._recordings)
        return self._recordings[name]

    async def _on_identify(self, request: Identify.Request, response: Identify.Response) -> str:
        body, resets = self.require_body(), self._resets
        if self._recorder and (not request.recordings or self._recorder.name in request.recordings):
            raise InputError(
                f"'{self._recorder.name}' is being recorded; call ~/stop_recording first."
            )
        newest = [name for name in self._recordings if name != request.baseline][-1:]
        names = list(dict.fromkeys(request.recordings)) or newest
        if not names:
            raise InsufficientDataError(
                f"There is no recording to fit{' but the baseline' * bool(self._recordings)}. "
                "Call ~/start_recording, move every joint, and call ~/stop_recording."
            )
        if request.baseline in names:
            raise InputError("The baseline cannot also be one of the loaded recordings.")
        job = partial(
            identify,
            body,
            [self._recording(name) for name in names],
            baseline=self._recording(request.baseline) if request.baseline else None,
            payload_link=request.payload_link or body.last_link,
            signals=request.signals or None,
            cutoff=self.settings.cutoff,
        )
        result = await self.solve(job)
        if resets != self._resets:
            raise InputError("The URDF changed or the node was reset meanwhile; call again.")
        self._publish(result, body.joints)

        response.prior = FitError(**asdict(result.prior_error))
        response.identified = FitError(**asdict(result.held_out_error))
        if payload := result.payload:
            response.payload_link, response.payload_includes_link = (
                payload.link,
                payload.includes_link,
            )
            response.payload_mass, response.payload_mass_sigma = payload.mass, payload.mass_sigma
            response.payload_com = convert.point(payload.centre)
        return result.summary()

    def _publish(self, result: Identification, joints: list[str]) -> None:
        self._identified = Robot(self.build(result.urdf))
        arrays = ("parameters", "covariance", "data_share", "viscous", "coulomb", "torque_offset")
        message = IdentifiedParameters(
            links=result.links,
            joints=joints if len(result.viscous) else [],
            **{name: convert.floats(getattr(result, name)) for name in arrays},
        )
        message.header.stamp = self.get_clock().now().to_msg()
        self._parameters_out.publish(message)
        self._descriptions.publish(String(data=result.urdf))

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> str:
        forgotten, self._recordings, self._recorder = len(self._recordings), {}, None
        self._withdraw()
        return f"Forgot {forgotten} recordings and the identified model."


create = Bsip
