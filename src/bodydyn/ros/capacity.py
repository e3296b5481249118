"""The capacity node: what the body can do in its present state, as markers and as data."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from bodydyn import capacity
from bodydyn.errors import BodydynError, InputError, InsufficientDataError
from bodydyn.model.doubt import InertialDoubt
from bodydyn.model.dynamics import Mechanism, Robot
from bodydyn.model.muscles import load_muscle_model
from bodydyn.model.pose import from_xyz_rpy
from bodydyn.ros import convert
from bodydyn.ros.body_node import BodyNode
from bodydyn.ros.capacity_settings import Settings
from bodydyn.ros.joint_states import LatestJoints
from bodydyn.ros.markers.body import BodyDrawing
from bodydyn.ros.markers.canvas import Canvas
from bodydyn.ros.markers.capacity import CapacityDrawing
from bodydyn.workflows.assignments import parse_assignments
from bodydyn.workflows.capacity import Evaluator, Result
from bodydyn.workflows.metrics import parse_metric, split_metric
from bodydyn.workflows.questions import ask
from bodydyn_ros.msg import Ellipsoid, IdentifiedParameters, Polytope
from bodydyn_ros.srv import QueryCapacity


class _Setup:
    """A model, with the settings checked against it."""

    def __init__(
        self, mechanism: Mechanism, settings: Settings, doubt: InertialDoubt | None
    ) -> None:
        self.evaluator = Evaluator(mechanism, settings.options(), doubt)
        parsed = (parse_metric(text, mechanism, settings.link) for text in settings.metrics)
        self.metrics = [own for own in dict.fromkeys(parsed) if doubt or own.name != "force_inner"]
        self.body_drawing = BodyDrawing(mechanism)


class Capacity(BodyNode[Settings]):
    def __init__(self) -> None:
        super().__init__("capacity", Settings)
        capacity.warm_up()
        self._latest, self._drawn_count = LatestJoints(), 0
        self._identified: Robot | None = None
        self._numbers = IdentifiedParameters()
        self._mechanism: Mechanism | None = None
        self._setup: _Setup | None = None
        self._unready = self.no_body
        self._outputs: dict[str, Any] = {}
        self._canvas = Canvas(self, self.settings.fixed_frame)
        self._restyle()

        self._joints = self.listen(
            JointState, "joint_states", self._latest.update, depth=50, polled=True
        )
        self.every(1 / self.settings.rate, self._update)
        if self.settings.muscle_model:
            base = from_xyz_rpy(self.settings.base_pose)
            self._switch(load_muscle_model(self.settings.muscle_model, base))
        else:
            self.listen_latched(String, "identified_description", self._on_identified)
            self.listen_latched(IdentifiedParameters, "identified_parameters", self._on_numbers)
            self.find_body()
        self.serve(QueryCapacity, "~/query", self._on_query)

    def problems(self) -> Iterable[str]:
        return [self._unready] * (self._setup is None) + self._joints.silence

    def adopt(self, settings: Settings) -> None:
        if self._mechanism is not None:
            self._setup = _Setup(self._mechanism, settings, self._doubt())
        self.settings = settings
        self._restyle()

    def _restyle(self) -> None:
        settings = self.settings
        scales, legend = parse_assignments(settings.scales), np.array(settings.legend_position)
        self._drawing = CapacityDrawing(settings.bar_length, scales, legend)
        for name, _ in map(split_metric, settings.metrics):
            if name not in self._outputs:
                kind = Ellipsoid if name.endswith("_ellipsoid") else Polytope
                self._outputs[name] = self.create_publisher(kind, f"~/{name}", 10)

    def on_body(self) -> None:
        """An identified model of another body must not outlive the change of URDF."""
        identified = self._identified
        if identified and self.body and identified.links == self.body.links:
            self._switch(identified)
        else:
            self._switch(Robot(self.body) if self.body else None)

    def _on_identified(self, description: String) -> None:
        self._identified = None
        try:
            if description.data:
                self._identified = Robot(self.build(description.data))
        finally:
            self.on_body()

    def _on_numbers(self, numbers: IdentifiedParameters) -> None:
        self._numbers = numbers
        if self._setup is not None:
            self.adopt(self.settings)

    def _doubt(self) -> InertialDoubt | None:
        """The two topics arrive apart, and a covariance counts only beside its own model."""
        if not isinstance(robot := self._mechanism, Robot) or robot is not self._identified:
            return None
        body, numbers = robot.body, self._numbers
        stated, size = body.link_parameters, 10 * len(numbers.links)
        values = np.ravel([stated.get(link, np.zeros(10)) for link in numbers.links])
        if not size or (len(numbers.parameters), len(numbers.covariance)) != (size, size**2):
            return None
        if not np.allclose(values, numbers.parameters, rtol=1e-5, atol=1e-7):
            return None
        return InertialDoubt(body, numbers.links, np.reshape(numbers.covariance, (size, size)))

    def _switch(self, mechanism: Mechanism | None) -> None:
        self._mechanism, self._setup, self._unready = mechanism, None, self.no_body
        if mechanism is not None:
            try:
                self._setup = _Setup(mechanism, self.settings, self._doubt())
            except BodydynError as error:
                self._unready = str(error)
                self.get_logger().warning(self._unready)
            if mechanism is self._identified:
                self.get_logger().info("Using the identified model.")

    def _update(self) -> None:
        if self._setup is None or self._drawn_count == self._joints.count:
            return
        self._drawn_count = self._joints.count
        try:
            self._compute_and_draw(self._setup)
        finally:
            self._canvas.show()

    def _compute_and_draw(self, setup: _Setup) -> None:
        evaluator = setup.evaluator
        state = self._latest.vectors(
            evaluator.mechanism.joints, needed=evaluator.needed(setup.metrics)
        )
        results = evaluator.evaluate(setup.metrics, *state)
        for result in results:
            if result.shape.status == "empty":
                self.diagnostics.fault(
                    str(result.metric),
                    f"{result.metric} is empty: the body cannot keep within its limits here.",
                )
            if (publisher := self._outputs[result.metric.name]).get_subscription_count():
                publisher.publish(self._message(result))
        if self._canvas.watched:
            self._drawing.draw(self._canvas, results)
            if self.settings.draw_body:
                setup.body_drawing.draw(self._canvas)

    def _message(self, result: Result) -> Polytope | Ellipsoid:
        shape = result.shape
        common = {
            "header": Header(stamp=self._latest.stamp, frame_id=self.settings.fixed_frame),
            "metric": result.metric.name,
            "links": list(result.metric.links),
            "identified": self._mechanism is self._identified,
            "origin": convert.point(result.origin),
        }
        if isinstance(shape, capacity.Ellipsoid):
            return Ellipsoid(radii=shape.radii, axes=shape.axes.flatten(), **common)
        return Polytope(
            status=shape.status,
            vertices=convert.floats(shape.vertices),
            faces=array("I", shape.faces.astype(np.uint32).tobytes()),
            normals=convert.floats(shape.normals),
            offsets=convert.floats(shape.offsets),
            volume=shape.volume,
            **common,
        )

    async def _on_query(
        self, request: QueryCapacity.Request, response: QueryCapacity.Response
    ) -> str:
        if self._setup is None:
            raise InsufficientDataError(self._unready)
        evaluator = self._setup.evaluator
        if request.probability:
            options = replace(self.settings.options(), probability=request.probability)
            evaluator = Evaluator(evaluator.mechanism, options, evaluator.doubt)
        metric = parse_metric(request.metric, evaluator.mechanism, self.settings.link)
        dimension, *others = {len(request.direction), len(request.point)} - {0} or {3}
        if others or dimension not in (3, 6):
            raise InputError("direction and point take 3 values, or 6 with rotation, both alike.")
        state = self._latest.vectors(
            evaluator.mechanism.joints, request.state, evaluator.needed([metric])
        )
        model = "identified model" if self._mechanism is self._identified else "model as given"
        (result,) = evaluator.evaluate([metric], *state, rows=range(dimension))
        job = partial(ask, result, request.direction or None, request.point or None, request.size)
        # The size of a six-dimensional set can take seconds.
        answers = await self.solve(job) if request.size and dimension > 3 else job()
        for name, value in vars(answers).items():
            setattr(response, name, value)
        return f"{metric} is {answers.status}, by the {model}."


create = Capacity
