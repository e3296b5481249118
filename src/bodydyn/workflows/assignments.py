"""NAME=VALUE pairs, as parameters and flags give values by joint or by metric."""

from collections.abc import Iterable
from math import isnan

from bodydyn.errors import InputError


def parse_assignments(items: Iterable[str]) -> dict[str, float]:
    values = {}
    for item in items:
        name, _, number = item.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = float("nan")
        if not name.strip() or isnan(value):
            raise InputError(f"'{item}' is not NAME=NUMBER, such as elbow=1.5.")
        values[name.strip()] = value
    return values
