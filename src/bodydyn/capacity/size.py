"""The inscribed ball and the volume, also of sets whose vertices are too many to list."""

from dataclasses import dataclass
from math import gamma, pi

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.problem import Problem
from bodydyn.capacity.queries import along_line


@dataclass(frozen=True)
class Ball:
    """The largest ball inside a set. Both fields are NaN for an empty set."""

    centre: Array
    radius: float
    exact: bool = True
    """False when the faces were searched rather than listed: `radius` is then an upper bound."""


def ball_within(normals: Array, offsets: Array, centre: Array | None) -> Ball:
    """The largest ball within half-spaces, about `centre` if given."""
    d = normals.shape[1]
    if centre is not None:
        return Ball(centre, float(np.min(offsets - normals @ centre, initial=np.inf)))
    best = Problem(
        np.eye(1, d + 1, d),
        np.zeros(1),
        np.column_stack([normals, np.ones(len(normals))]),
        np.zeros(len(normals)),
        np.full(d + 1 + len(normals), -np.inf),
        np.concatenate([np.full(d + 1, np.inf), offsets]),
    ).maximise()
    return Ball(best.variables[:d], max(float(best.value), 0.0))


def searched_ball(problem: Problem, centre: Array | None) -> Ball:
    """Cutting planes: find the facets nearest to the centre, move the centre, and repeat."""
    d, random = problem.dimension, np.random.default_rng(0)
    normals = _unit(np.vstack([np.eye(d), -np.eye(d), random.normal(size=(300, d))]))
    offsets = np.sum(normals * problem.extreme_points(normals)[1], axis=1)
    for _ in range(60):
        ball = ball_within(normals, offsets, centre)
        nearest = np.argsort(offsets - normals @ ball.centre)[: 2 * d]
        starts = np.vstack([normals[nearest], normals[nearest]])
        starts[len(nearest) :] += random.normal(scale=0.1, size=(len(nearest), d))
        found = np.array([_nearest_facet(problem, ball.centre, start) for start in _unit(starts)])
        reached = np.sum(found * problem.extreme_points(found)[1], axis=1)
        normals, offsets = np.vstack([normals, found]), np.concatenate([offsets, reached])
        if np.min(reached - found @ ball.centre) >= ball.radius - 1e-6 * abs(ball.radius):
            break
    return Ball(ball.centre, ball_within(normals, offsets, ball.centre).radius, exact=False)


def _nearest_facet(problem: Problem, centre: Array, normal: Array) -> Array:
    """Follow a ray to the facet that it hits, then that facet's normal, while they get nearer."""
    for _ in range(20):
        duals = along_line(problem, centre, normal).duals[-problem.dimension :]
        if not duals.any():
            break
        previous, normal = normal, _unit(-duals)
        if previous @ normal > 1.0 - 1e-12:
            break
    return normal


def sampled_volume(problem: Problem, rays: int = 2000) -> tuple[float, float]:
    """The volume and its standard error, from the lengths of random rays out of the middle."""
    d, random = problem.dimension, np.random.default_rng(0)
    frame = problem.frame
    shape = frame.axes * frame.heights[:, None]
    for _ in range(3):  # the rounder the set is made, the less the rays' lengths scatter
        points = problem.extreme_points(random.normal(size=(500, d)) @ np.linalg.inv(shape).T)[1]
        centre = points.mean(axis=0)
        shape = np.linalg.qr(points - centre)[1]
    directions = _unit(random.normal(size=(rays, d))) @ shape
    lengths = np.array([along_line(problem, centre, ray).value for ray in directions])
    volumes = pi ** (d / 2) / gamma(d / 2 + 1) * abs(np.linalg.det(shape)) * lengths**d
    return float(volumes.mean()), float(volumes.std() / np.sqrt(rays))


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
