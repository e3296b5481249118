"""What identification needs to know of a body, whichever library holds it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from bodydyn.arrays import Array
from bodydyn.model.body import Body
from bodydyn.model.tree import Tree


class Skeleton(Protocol):
    """Its world has z up. `base` is (samples, 4, 4) poses of the root, for a body that needs it."""

    joints: list[str]
    links: list[str]
    root: str
    link_parameters: dict[str, Array]
    floating: bool
    """Whether its own joints carry the root through the world."""
    sliding: Array
    """Which joints are in metres."""
    neutral: Array
    gravity: float
    upright: Array
    """The rotation from the world of its file to that with z up."""

    def poses(self, positions: Array, base: Array | None, links: Sequence[str]) -> Array:
        """(links, samples, 4, 4)."""
        ...

    def jacobians(self, positions: Array, base: Array | None, links: Sequence[str]) -> Array:
        """(links, samples, 6, joints): twists at the world's origin, linear first."""
        ...

    def beyond(self, link: str) -> list[str]:
        """That link, and all that hang from it."""
        ...

    def rewritten(
        self, parameters: Mapping[str, Array], friction: Mapping[str, tuple[float, float]]
    ) -> str:
        """The text of its file, with these values and no other change."""
        ...


def as_skeleton(model: Body | Skeleton) -> Skeleton:
    return Tree(model) if isinstance(model, Body) else model
