"""The unknowns of a fit, each scaled so that zero is the prior and one is a large change.

A link's pseudo-inertia is root (I + X) rootᵀ, where root rootᵀ is its prior and X is symmetric,
with ten coordinates. In them the distance of Lee, Wensing and Park (2020) has no units, and is
half their squared length near the prior.
"""

from dataclasses import dataclass

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.model import inertia
from bodydyn.model.body import Body


def _symmetric_basis() -> Array:
    basis = np.zeros((10, 4, 4))
    for matrix, i, j in zip(basis, *np.triu_indices(4)):
        matrix[i, j] = matrix[j, i] = 1.0 if i == j else np.sqrt(0.5)
    return basis


BASIS = _symmetric_basis()
PAYLOAD_RADIUS = 0.1  # m; with the body's own mass, the loose scale of a payload's prior


@dataclass(frozen=True, eq=False)
class Segment:
    """Ten unknowns: a link, or a payload fixed to one, whose prior is nothing."""

    link: str
    prior: Array
    scale: Array
    """10×10, from its unknowns to its parameters in the link's frame."""


def _segment(link: str, prior: Array, pseudo: Array) -> Segment:
    root = np.linalg.cholesky(pseudo)
    scale = np.column_stack([inertia.from_pseudo(root @ unit @ root.T) for unit in BASIS])
    return Segment(link, prior, scale)


class Unknowns:
    """In order: the moving links, a payload if any, then the terms of the sensors and joints."""

    def __init__(self, body: Body, signals: list[str], payload_link: str | None) -> None:
        self.body, self.wrench, self.torques = body, "wrench" in signals, "torques" in signals
        self.repaired: list[str] = []
        self.links = []
        for link, stated in body.link_parameters.items():
            if body.frame(link).parentJoint > 1:
                prior = inertia.made_possible(stated)
                self.repaired += [link] if prior is not stated else []
                self.links.append(_segment(link, prior, inertia.to_pseudo(prior)))
        if not self.links:
            raise InputError("No moving link has a mass. Give the URDF rough <inertial> values.")

        self.segments = list(self.links)
        if payload_link is not None:
            if body.frame(payload_link).parentJoint <= 1:
                raise InputError(f"Link '{payload_link}' never moves; name the one that is loaded.")
            mass = sum(link.prior[0] for link in self.links)
            loose = mass * np.diag([PAYLOAD_RADIUS**2] * 3 + [1.0])
            self.segments.append(_segment(payload_link, np.zeros(10), loose))

        self.count = 0
        joints = len(body.joints) * self.torques
        self.of_links = self._take(10 * len(self.links))
        self.of_payload = self._take(10 * (payload_link is not None))
        self.viscous, self.coulomb = self._take(joints), self._take(joints)
        self.offsets = self._take(6 * self.wrench + joints)
        self.lag = self._take(int(self.wrench))
        self.with_prior = slice(0, self.of_payload.stop)

    def _take(self, count: int) -> slice:
        self.count += count
        return slice(self.count - count, self.count)
