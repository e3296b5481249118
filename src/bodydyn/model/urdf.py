"""What pinocchio does not keep of a URDF, and writing results back into its text."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array, finite
from bodydyn.errors import InputError, LimitError
from bodydyn.model import inertia
from bodydyn.model.pose import from_xyz_rpy

MOST_CHARACTERS = 10_000_000
MOST_LINKS = 1000

_INERTIA = {
    "ixx": (0, 0),
    "ixy": (0, 1),
    "ixz": (0, 2),
    "iyy": (1, 1),
    "iyz": (1, 2),
    "izz": (2, 2),
}


@dataclass(frozen=True, eq=False)
class Visual:
    link: str
    shape: str
    """"box", "cylinder", "sphere" or "mesh"."""
    pose: Array
    size: Array
    """The extent along x, y and z; for a mesh, its scale."""
    colour: Array | None
    filename: str


def parse(text: str) -> ET.Element:
    if len(text) > MOST_CHARACTERS:
        raise LimitError(f"The URDF is longer than the limit of {MOST_CHARACTERS} characters.")
    keeping_comments = ET.XMLParser(target=ET.TreeBuilder(insert_comments=True))
    try:
        robot = ET.fromstring(text.lstrip(), keeping_comments)
    except ET.ParseError as error:
        raise InputError(f"The URDF is not well-formed XML: {error}.") from error
    if robot.tag != "robot":
        raise InputError(f"A URDF starts with <robot>, not <{robot.tag}>.")
    if len(robot.findall("link")) > MOST_LINKS:
        raise LimitError(f"The URDF has more than the limit of {MOST_LINKS} links.")
    return robot


def numbers(element: ET.Element | None, attribute: str, default: str) -> Array:
    """An attribute's numbers, which must be as many as the default's."""
    text = default if element is None else element.get(attribute, default)
    return finite(f'{attribute}="{text}" in the URDF', text.split(), (len(default.split()),))


def _origin(parent: ET.Element) -> Array:
    origin = parent.find("origin")
    return from_xyz_rpy([*numbers(origin, "xyz", "0 0 0"), *numbers(origin, "rpy", "0 0 0")])


def link_parameters(robot: ET.Element) -> dict[str, Array]:
    """The ten parameters of each link that has a mass, in its own frame."""
    found = {}
    for link in robot.findall("link"):
        inertial = link.find("inertial")
        if inertial is None or (mass := numbers(inertial.find("mass"), "value", "0")[0]) == 0:
            continue
        if mass < 0:
            raise InputError(f"Link '{link.get('name')}' has a negative mass; correct the URDF.")
        tensor = np.zeros((3, 3))
        for name, (i, j) in _INERTIA.items():
            tensor[i, j] = tensor[j, i] = numbers(inertial.find("inertia"), name, "0")[0]
        found[link.get("name", "")] = inertia.from_central(mass, _origin(inertial), tensor)
    return found


def mimics(robot: ET.Element) -> dict[str, tuple[str, float, float]]:
    """For each joint that follows another: that joint, the multiplier and the offset."""
    return {
        joint.get("name", ""): (
            mimic.get("joint", ""),
            numbers(mimic, "multiplier", "1")[0],
            numbers(mimic, "offset", "0")[0],
        )
        for joint in robot.findall("joint")
        if (mimic := joint.find("mimic")) is not None
    }


def visuals(robot: ET.Element) -> list[Visual]:
    colours = {
        material.get("name"): numbers(material.find("color"), "rgba", "1 1 1 1")
        for material in robot.iter("material")
        if material.find("color") is not None
    }
    found = []
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            material = visual.find("material")
            colour = None if material is None else colours.get(material.get("name"))
            for shape in visual.findall("geometry/*"):
                if shape.tag in ("box", "cylinder", "sphere", "mesh"):
                    name, filename = link.get("name", ""), shape.get("filename", "")
                    found.append(
                        Visual(name, shape.tag, _origin(visual), _size(shape), colour, filename)
                    )
    return found


def _size(shape: ET.Element) -> Array:
    if shape.tag in ("box", "mesh"):
        return numbers(shape, "size" if shape.tag == "box" else "scale", "1 1 1")
    diameter = 2 * numbers(shape, "radius", "0")[0]
    height = numbers(shape, "length", "0")[0] if shape.tag == "cylinder" else diameter
    return np.array([diameter, diameter, height])


def rewritten(
    text: str,
    parameters: Mapping[str, Array],
    friction: Mapping[str, tuple[float, float]] | None = None,
) -> str:
    """The URDF with new parameters for some links, and viscous and Coulomb friction for joints."""
    robot = parse(text)
    for link in robot.findall("link"):
        if (name := link.get("name", "")) in parameters:
            mass, centre, tensor = inertia.to_central(parameters[name])
            inertial = _child(link, "inertial")
            _child(inertial, "origin").attrib.update(xyz=_text(*centre), rpy="0 0 0")
            _child(inertial, "mass").set("value", _text(mass))
            _child(inertial, "inertia").attrib.update(
                {key: _text(tensor[index]) for key, index in _INERTIA.items()}
            )
    for joint in robot.findall("joint"):
        if friction and (name := joint.get("name", "")) in friction:
            viscous, coulomb = friction[name]
            _child(joint, "dynamics").attrib.update(damping=_text(viscous), friction=_text(coulomb))
    return ET.tostring(robot, encoding="unicode")


def _child(parent: ET.Element, tag: str) -> ET.Element:
    child = parent.find(tag)
    return ET.SubElement(parent, tag) if child is None else child


def _text(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)
