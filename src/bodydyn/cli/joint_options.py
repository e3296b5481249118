"""The options that give a value to a joint."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from bodydyn.cli.options import together
from bodydyn.workflows.assignments import parse_assignments

_LIMITS = ("effort", "velocity", "lower", "upper")


def by_joint_option(flag: str, name: str, description: str) -> Any:
    return click.option(flag, name, multiple=True, metavar="JOINT=VALUE", help=description)


def limit_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (by_joint_option(f"--{k}-limit", k, "In place of the model's.") for k in _LIMITS)
    return together(*options)(command)


def limits_given(given: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    return {kind: parse_assignments(given[kind]) for kind in _LIMITS}
