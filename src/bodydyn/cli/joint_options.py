"""The options that give a value to a joint."""

from collections.abc import Mapping
from typing import Any

import click

from bodydyn.cli.options import together
from bodydyn.workflows.assignments import parse_assignments

_LIMITS = ("effort", "velocity", "lower", "upper")


def by_joint_option(flag: str, name: str, description: str) -> Any:
    return click.option(flag, name, multiple=True, metavar="JOINT=VALUE", help=description)


limit_options = together(
    *(by_joint_option(f"--{kind}-limit", kind, "In place of the model's.") for kind in _LIMITS)
)


def limits_given(given: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    return {kind: parse_assignments(given[kind]) for kind in _LIMITS}
