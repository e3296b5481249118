"""What every command offers: a table or one JSON object, and an HTML report."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import click

from bodydyn.errors import InputError
from bodydyn.report.page import Section, render_html, render_text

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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before the work, so that no input and no other output is overwritten."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"'{path}' is an input, or another output; write to another name.")
        taken.add(path.resolve())


def deliver(
    given: Mapping[str, Any],
    summary: dict[str, Any],
    sections: Callable[[], Sequence[Section]],
    brief: Section,
    warnings: Sequence[str] = (),
) -> None:
    """The report if it is asked for, and then the summary as JSON or else `brief` as text."""
    if given["report"]:
        noted = [Section("Warnings", " ".join(warnings))] * bool(warnings)
        write_report(
            given["report"], click.get_current_context().command_path, [*noted, *sections()]
        )
    if given["as_json"]:
        print_json(summary | {"warnings": warnings})
    else:
        click.echo(f"{render_text(brief.table)}\n\n{brief.text}")
    print_warnings(warnings)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
