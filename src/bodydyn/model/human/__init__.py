"""A whole human of 16 segments and 41 degrees of freedom, as a URDF."""

from bodydyn.model.human.anatomy import Person, make_human
from bodydyn.model.human.labels import MarkerMap, guess_marker_map
from bodydyn.model.human.scaling import scale_human

__all__ = ["MarkerMap", "Person", "guess_marker_map", "make_human", "scale_human"]
