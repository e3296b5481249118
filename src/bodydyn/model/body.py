"""A URDF as a pinocchio model, with one plain number for each independent joint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from bodydyn.arrays import Array
from bodydyn.errors import InputError, listing, unknown
from bodydyn.model import urdf

GRAVITY = 9.80665


def by_joint(joints: Sequence[str], values: Mapping[str, float], others: ArrayLike = 0.0) -> Array:
    """Values by name as an array over `joints`, with `others` for those left out."""
    array = np.full(len(joints), others, dtype=float)
    for name, value in values.items():
        if name not in joints:
            raise unknown("joint", name, joints)
        array[joints.index(name)] = value
    return array


@dataclass(frozen=True, eq=False)
class JointLimits:
    """Per joint. A position limit that is absent is infinite; a velocity or effort one is NaN."""

    lower: Array
    upper: Array
    velocity: Array
    effort: Array

    def overridden(self, joints: Sequence[str], **values: Mapping[str, float]) -> "JointLimits":
        """For example `effort={"elbow": 40.0}`."""
        changed = {kind: by_joint(joints, new, getattr(self, kind)) for kind, new in values.items()}
        for kind in changed.keys() & {"velocity", "effort"}:
            if (changed[kind] < 0).any():
                raise InputError(f"A {kind} limit holds in both directions, so cannot be negative.")
        return replace(self, **changed)


class Body:
    """A tree of links with revolute, continuous, prismatic and mimic joints.

    Its pinocchio model always has a free root, so that one regressor gives the base wrench and
    the joint torques. A fixed base is that root held at `base_pose`.
    """

    def __init__(self, urdf_text: str, base_pose: Array | None = None) -> None:
        """`base_pose` is the 4×4 pose of the root link in a frame whose z points up."""
        self.urdf = urdf_text
        robot = urdf.parse(urdf_text)
        self.link_parameters = urdf.link_parameters(robot)
        self.model = _build(urdf.tidied(robot))
        self._frames = {f.name: i for i, f in enumerate(self.model.frames) if f.type == pin.BODY}
        self.links = list(self._frames)

        moving, followers = list(self.model.names)[2:], urdf.mimics(robot)
        self.joints = [name for name in moving if name not in followers]
        if not self.joints:
            raise InputError("The URDF has no moving joint.")
        coupling, self._offsets = _coupling(moving, self.joints, followers)
        self.coupling = np.vstack([np.zeros((6, len(self.joints))), coupling])
        """From the joints' rates to the model's velocity."""

        self._slots = np.array([joint.idx_q for joint in self.model.joints[2:]])
        self._on_circle = np.array([joint.nq == 2 for joint in self.model.joints[2:]])
        self._neutral = pin.neutral(self.model)
        self.place(np.eye(4) if base_pose is None else base_pose)
        own = np.array([moving.index(name) for name in self.joints])
        self.continuous, self.limits = self._on_circle[own], self._limits(own)

    def __reduce__(self) -> tuple[type, tuple[str, Array]]:
        """Sent to a worker process as its text, since not every pinocchio build pickles."""
        return Body, (self.urdf, self.base_pose)

    def place(self, base_pose: Array) -> None:
        self.base_pose = base_pose
        self._neutral[:7] = pin.SE3ToXYZQUAT(pin.SE3(base_pose))

    def is_shaped_as(self, other: "Body") -> bool:
        """The same links, joints and limits, whatever their inertia."""
        return (self.links, self.joints) == (other.links, other.joints) and np.allclose(
            self._shape(), other._shape(), equal_nan=True
        )

    def _shape(self) -> Array:
        model, data = self.model, self.model.createData()
        screws = pin.computeJointJacobians(model, data, pin.neutral(model))
        places = [self.frame(link).placement.homogeneous for link in self.links]
        places += [placement.homogeneous for placement in model.jointPlacements]
        parts = (screws, places, self.coupling, *vars(self.limits).values())
        return np.concatenate([np.ravel(part) for part in parts])

    @property
    def last_link(self) -> str:
        """The link moved by the joint that has most joints before it."""
        joint = int(np.argmax([len(before) for before in self.model.supports]))
        return next(link for link in self.links if self.frame(link).parentJoint == joint)

    def frame_id(self, link: str) -> int:
        if link not in self._frames:
            raise unknown("link", link, self.links)
        return self._frames[link]

    def frame(self, link: str) -> pin.Frame:
        return self.model.frames[self.frame_id(link)]

    def configuration(self, positions: Array) -> Array:
        """pinocchio's q for (..., joints) positions, with the root at `base_pose`."""
        angles = positions @ self.coupling[6:].T + self._offsets
        q = np.empty((*positions.shape[:-1], self.model.nq))
        q[...] = self._neutral
        q[..., self._slots] = angles
        if self._on_circle.any():
            slots, turning = self._slots[self._on_circle], angles[..., self._on_circle]
            q[..., slots], q[..., slots + 1] = np.cos(turning), np.sin(turning)
        return q

    def _limits(self, own: Array) -> JointLimits:
        model, slots = self.model, self._slots[own]

        def stated(values: Array) -> Array:
            # Exporters write 0 for a limit that they do not know.
            return np.where((values > 0) & (values < 1e100), values, np.nan)[6 + own]

        lower, upper = model.lowerPositionLimit[slots], model.upperPositionLimit[slots]
        endless = self._on_circle[own] | (lower >= upper)
        return JointLimits(
            np.where(endless, -np.inf, lower),
            np.where(endless, np.inf, upper),
            stated(model.velocityLimit),
            stated(model.effortLimit),
        )


def _build(text: str) -> pin.Model:
    try:
        model = pin.buildModelFromXML(text, pin.JointModelFreeFlyer())
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"The URDF is not valid: {str(error).strip().splitlines()[-1]} "
            "The parser's own line on standard error names the element."
        ) from error
    others = [name for name, joint in zip(model.names[2:], model.joints[2:]) if joint.nv != 1]
    if others:
        raise InputError(
            f"Floating and planar joints ({listing(others)}) are not supported. Write each as a "
            "chain of revolute and prismatic joints, or remove it if it only carries the root."
        )
    model.gravity.linear = np.array([0.0, 0.0, -GRAVITY])
    return model


def _coupling(
    moving: list[str], independent: list[str], followers: dict[str, tuple[str, float, float]]
) -> tuple[Array, Array]:
    """Every moving joint's position is matrix @ independent positions + offsets."""
    matrix, offsets = np.zeros((len(moving), len(independent))), np.zeros(len(moving))
    for row, name in enumerate(moving):
        leader, factor = name, 1.0
        for _ in followers:
            if leader in followers:
                leader, multiplier, offset = followers[leader]
                offsets[row] += factor * offset
                factor *= multiplier
        if leader not in independent:
            raise InputError(
                f"Joint '{name}' mimics '{leader}', which is not an independent moving joint."
            )
        matrix[row, independent.index(leader)] = factor
    return matrix, offsets
