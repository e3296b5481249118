"""The force_plate node: corrects a plate's wrench live, and recalibrates it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from geometry_msgs.msg import PointStamped, WrenchStamped
from std_srvs.srv import Trigger

from bodydyn.arrays import Array, finite
from bodydyn.errors import BodydynError, InputError
from bodydyn.formats.plate_calibration import load_calibration, save_calibration
from bodydyn.model.pose import from_xyz_rpy
from bodydyn.plate import Calibration, centre_of_pressure
from bodydyn.plate.layout import MOST_SITES, check_layout
from bodydyn.plate.wrench import LEAST_LOAD
from bodydyn.ros import convert, urls
from bodydyn.ros.markers.canvas import Canvas
from bodydyn.ros.markers.plate import draw_plate
from bodydyn.ros.node import LATCHED, STREAM_DEPTH, InputSettings, LabNode
from bodydyn.ros.parameters import ORIGIN, parameter
from bodydyn.signals.series import Buffer, Series
from bodydyn.workflows.plate import SiteRecording, describe_site, recalibrate_recorded, zero_of
from bodydyn_ros.msg import PlateCalibration
from bodydyn_ros.srv import Recalibrate, RecordSite

LONGEST_SITE = 120.0  # s
SAME_SITE = 0.005  # m


@dataclass(frozen=True)
class Settings(InputSettings):
    frame_id: str = parameter("force_plate", "The plate's frame: centre of the top surface, z up.")
    plate_pose: tuple[float, ...] = parameter(
        ORIGIN, "The plate in the fixed frame: x, y, z, roll, pitch, yaw."
    )
    plate_size: tuple[float, ...] = parameter(
        (0.6, 0.4), "Its extent along x and y, m.", (0.01, 10)
    )
    least_load: float = parameter(
        LEAST_LOAD, "No centre of pressure is published below this Fz, N.", (0.01, 1e4), live=True
    )
    tare_duration: float = parameter(1.0, "How long ~/tare averages, s.", (0.1, 60), live=True)
    calibration_url: str = parameter(urls.DEFAULT_URL, "Where the calibration is stored.")


class ForcePlate(LabNode[Settings]):
    def __init__(self) -> None:
        super().__init__("force_plate", Settings)
        self._path = urls.resolve(self.settings.calibration_url, self)
        self._pose = from_xyz_rpy(self.settings.plate_pose)
        self._sites: list[tuple[SiteRecording, Array | None]] = []  # each with the tare of its time
        self._tare: Array | None = None
        self._capture: tuple[Buffer, Buffer] | None = None
        self._latest, self._cop = np.zeros(6), PointStamped()

        self._wrenches = self.create_publisher(WrenchStamped, "wrench", STREAM_DEPTH)
        self._cops = self.create_publisher(PointStamped, "cop", STREAM_DEPTH)
        self._calibrations = self.create_publisher(PlateCalibration, "calibration", LATCHED)
        self._canvas = Canvas(self, self.settings.fixed_frame)
        self._plate = self.listen(WrenchStamped, "wrench_raw", self._on_wrench)
        self._cell = self.listen(WrenchStamped, "load_cell", self._on_cell)
        self.every(0.05, self._draw)
        self._load()
        self.serve(Trigger, "~/tare", self._on_tare)
        self.serve(RecordSite, "~/record_site", self._on_record_site)
        self.serve(Recalibrate, "~/recalibrate", self._on_recalibrate)
        self.serve(Trigger, "~/reset", self._on_reset)

    def problems(self) -> Iterable[str]:
        return self._plate.silence + [self._not_loaded] * (self._calibration.covariance is None)

    def _load(self) -> None:
        calibration = Calibration()
        self._not_loaded = f"Not calibrated: there is no {self._path}."
        try:
            if self._path.exists():
                calibration = load_calibration(self._path)
        except BodydynError as error:
            self._not_loaded = f"Not calibrated: {error}"
        self._use(calibration)
        if calibration.covariance is None:
            self.get_logger().warning(self._not_loaded)
        else:
            self.get_logger().info(f"Using the calibration in {self._path}.")

    def _use(self, calibration: Calibration) -> PlateCalibration:
        self._calibration, covariance = calibration, calibration.covariance
        message = PlateCalibration(
            calibrated=covariance is not None,
            matrix=calibration.matrix.ravel(),
            offset=calibration.offset,
            covariance=convert.floats([] if covariance is None else covariance),
            held_out_cop_error=float(calibration.held_out_cop_error),
        )
        message.header.stamp = self.get_clock().now().to_msg()
        message.header.frame_id = self.settings.frame_id
        self._calibrations.publish(message)
        return message

    def _on_wrench(self, message: WrenchStamped) -> None:
        raw = convert.wrench_values(message)
        self._latest = self._calibration.apply(raw)
        fx, fy, fz, mx, my, mz = self._latest.tolist()
        # The message is reused, since making one costs more than the rest of this callback.
        force, torque = message.wrench.force, message.wrench.torque
        force.x, force.y, force.z, torque.x, torque.y, torque.z = fx, fy, fz, mx, my, mz
        message.header.frame_id = self.settings.frame_id
        self._wrenches.publish(message)
        if fz >= self.settings.least_load:
            self._cop.header, self._cop.point.x, self._cop.point.y = (
                message.header,
                -my / fz,
                mx / fz,
            )
            self._cops.publish(self._cop)
        if self._capture:
            self._capture[0].append(convert.seconds(message), raw)

    def _on_cell(self, message: WrenchStamped) -> None:
        if self._capture:
            self._capture[1].append(convert.seconds(message), convert.xyz(message.wrench.force))

    def _draw(self) -> None:
        if self._canvas.watched:
            wrench = self._latest * (not self._plate.silence)
            cop = centre_of_pressure(wrench, self.settings.least_load)
            sites = [site.position for site, _ in self._sites]
            draw_plate(self._canvas, self._pose, self.settings.plate_size, sites, cop, wrench[:3])
            self._canvas.show()

    async def _record(self, duration: float) -> tuple[Series, Series]:
        if self._capture:
            raise InputError("Another tare or site is being recorded; call again when it is done.")
        self._plate.require()
        self._capture = plate, cell = Buffer(6), Buffer(3)
        await self.wait(duration)
        self._capture = None
        if len(plate) < 2:
            raise InputError(f"No wrenches with advancing stamps came on {self._plate.topic}.")
        return plate.series(), cell.series()

    async def _on_tare(self, request: Trigger.Request, response: Trigger.Response) -> str:
        plate, _ = await self._record(self.settings.tare_duration)
        self._tare = zero_of(plate)
        removed = self._calibration.apply(self._tare)[2]
        self._use(replace(self._calibration, offset=self._tare))
        return f"Tared on {len(plate)} samples. Fz read {removed:.1f} N, and now reads zero."

    async def _on_record_site(
        self, request: RecordSite.Request, response: RecordSite.Response
    ) -> str:
        response.sites = len(self._sites)
        position = finite("position", convert.xyz(request.position), (3,))
        if (np.abs(position[:2]) > 0.5 * np.array(self.settings.plate_size) + SAME_SITE).any():
            raise InputError(
                f"The site is off a plate of {self.settings.plate_size} m. Give it in metres from "
                "the centre, or correct plate_size."
            )
        if not 0 < request.duration <= LONGEST_SITE:
            raise InputError(
                f"duration must be above 0 and at most {LONGEST_SITE:g} s; 5 s is usual."
            )
        if len(self._sites) >= MOST_SITES:
            raise InputError(f"{MOST_SITES} sites is the limit; recalibrate, or call ~/reset.")
        self._cell.require()
        site = SiteRecording(position, *await self._record(request.duration))
        quality = describe_site(site)
        others = [s for s in self._sites if np.linalg.norm(s[0].position - position) > SAME_SITE]
        verb = "Recorded" if len(others) == len(self._sites) else "Recorded again"
        self._sites = [*others, (site, self._tare)]
        response.sites = len(self._sites)
        return f"{verb}: {quality}. Sites so far: {response.sites}."

    async def _on_recalibrate(
        self, request: Recalibrate.Request, response: Recalibrate.Response
    ) -> str:
        positions, tare = [site.position for site, _ in self._sites], self._tare
        check_layout(np.array(positions))
        recordings = [site.rezeroed(then, tare) for site, then in self._sites]
        result, response.lag = await self.solve(partial(recalibrate_recorded, recordings, tare))
        provenance = {
            "node": self.get_fully_qualified_name(),
            "method": "load cell, linear",
            "sites": np.array(positions).tolist(),
            "angles": result.angles.tolist(),
            "lag": response.lag,
        }
        save_calibration(self._path, result, provenance)
        zero = result.offset if self._tare is None else self._tare  # perhaps tared meanwhile
        response.calibration = self._use(replace(result, offset=zero))
        response.angles, response.raw_cop_error = (
            convert.floats(result.angles),
            result.raw_cop_error,
        )
        check = "record more sites to check it on some left out of the fit"
        if np.isfinite(result.held_out_cop_error):
            check = f"it is {1e3 * result.held_out_cop_error:.1f} mm at sites left out of the fit"
        return (
            f"Recalibrated from {len(positions)} sites. The centre-of-pressure error was "
            f"{1e3 * result.raw_cop_error:.1f} mm; {check}. Stored in {self._path}."
        )

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> str:
        count, self._sites = len(self._sites), []
        return f"Forgot {count} sites. The tare and the calibration stay."


create = ForcePlate
