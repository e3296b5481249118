"""Bodies: their joints, limits and inertia."""

from bodydyn.model.body import Body

__all__ = ["Body"]
