"""What every command offers: a table or one JSON object, and an HTML report."""

import json
from collections.abc import Callable, Sequence
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import click

from bodydyn.report.page import Section, render_html

FILE = click.Path(dir_okay=False, path_type=Path)


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--report", type=FILE, help="Write a self-contained HTML report.")(
        command
    )
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")(command)


def print_json(summary: dict[str, Any]) -> None:
    """JSON has neither infinity nor NaN: they become "inf", "-inf" and null."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, float) and not isfinite(value):
            return None if isnan(value) else str(value)
        return value

    click.echo(json.dumps(plain(summary), allow_nan=False))


def write_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    from bodydyn.formats.files import write_whole

    write_whole(path, render_html(title, sections).encode())
