"""`bodydyn plate convert` and `apply`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bodydyn.cli.output import FILE, output_options, print_json, write_report
from bodydyn.cli.plate_options import POSITIVE, Reading, reading_options
from bodydyn.errors import InputError

if TYPE_CHECKING:
    from bodydyn.formats import PlateRecording


def _file_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        output_options,
        reading_options,
        click.option("--y-up", is_flag=True, help="Turn a lab with z up to OpenSim's y up."),
        click.option(
            "--least-load", type=POSITIVE, default=20.0, metavar="N",
            help="No centre of pressure below this Fz. Default: 20.",
        ),
        click.option("-o", "--output", type=FILE, required=True, help="A .csv, .mot or .c3d file."),
        click.argument("file", type=click.Path(path_type=Path)),
    ):  # fmt: skip
        command = option(command)
    return command


@click.command()
@_file_options
def convert(file: Path, reading: Reading, **rest: Any) -> None:
    """Write any plate file in the lab's axes, with moments about the lab's origin."""
    from bodydyn.formats import read_recording

    recording = read_recording(file, reading.facts)
    plates = list(recording.plates)
    if reading.pose is not None:
        plates = [recording.centred(_which(reading, len(plates)), reading.pose)]
    elif reading.plate is not None:
        plates = [recording.plate(reading.plate)]
    _deliver(file, plates, list(recording.notes), **rest)


def _zero(context: click.Context, option: click.Parameter, text: str) -> str | tuple[float, float]:
    if text in ("stored", "none"):
        return text
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        raise click.BadParameter("give stored, none, or seconds such as 0:0.5") from None
    return start, end


@click.command()
@click.argument("calibration", type=FILE)
@_file_options
@click.option(
    "--zero", default="stored", callback=_zero, metavar="stored|none|FROM:TO",
    help="The offset: the calibration's (the default), none for a file already tared, or the "
    "mean of these seconds from the start.",
)  # fmt: skip
@click.option("--sensitivity", type=POSITIVE, default=1.0, help="The amplifier's setting.")
def apply(
    calibration: Path,
    file: Path,
    reading: Reading,
    zero: str | tuple[float, float],
    sensitivity: float,
    **rest: Any,
) -> None:
    """Correct one plate of FILE with CALIBRATION. Any others are written as they are."""
    from bodydyn.formats import read_recording
    from bodydyn.formats.plate_calibration import load_calibration
    from bodydyn.workflows.plate.correcting import correct_plate

    stored, recording = load_calibration(calibration), read_recording(file, reading.facts)
    plates, notes = list(recording.plates), list(recording.notes)
    number = _which(reading, len(plates))
    raw = recording.centred(number, reading.pose)
    plates[number - 1] = correct_plate(raw, stored, zero, sensitivity)
    if zero == "stored" and stored.offset.any():
        notes.append(
            f"The stored offset was removed, {stored.gain * stored.offset[2]:.1f} N in Fz. If the "
            "plate has been tared since, give --zero."
        )
    _deliver(file, plates, notes, **rest)


def _which(reading: Reading, count: int) -> int:
    if reading.plate is None and count > 1:
        raise InputError(f"The file has {count} plates; say which one with --plate.")
    return 1 if reading.plate is None else reading.plate


def _deliver(
    source: Path,
    plates: "list[PlateRecording]",
    notes: list[str],
    output: Path,
    least_load: float,
    y_up: bool,
    as_json: bool,
    report: Path | None,
) -> None:
    from bodydyn.report.page import render_text
    from bodydyn.workflows.plate import converting

    plates, more = converting.write(output, plates, source, least_load, y_up)
    notes, overview = notes + more, converting.overview(plates)
    if report:
        write_report(report, f"Plates of {source.name}", converting.sections(plates, notes))
    if as_json:
        print_json({"output": str(output), "plates": overview, "notes": notes})
    else:
        click.echo(f"{render_text(converting.table(overview))}\nWrote {output}.")
    for note in notes:
        click.echo(f"Note: {note}", err=True)
