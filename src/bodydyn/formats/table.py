"""A table of numbers under a header, as people and spreadsheets save it."""

import csv
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.formats.files import read_text

_SEPARATORS = ("\t", ";", ",", "|", " ")
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
HEADER_WITHIN = 200  # lines


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    values: Array
    """(rows, names); NaN where a cell is empty."""
    header: list[str]
    """With the columns that were not wanted."""


def read_table(
    path: Path, is_key: Callable[[str], bool], key: str, is_wanted: Callable[[str], bool]
) -> Table:
    """The wanted columns. The header is the first line with a cell that `is_key`.

    `key` describes that cell for messages.
    """
    lines = read_text(path).splitlines()
    numbers, marks = array("d"), dict[str, int]()
    try:
        first, separator, header = _find_header(
            lines, is_key, f"'{path}' has no header with {key}."
        )
        columns = [i for i, name in enumerate(header) if is_key(name) or is_wanted(name)]
        for number, cells in enumerate(_rows(lines[first + 1 :], separator), first + 2):
            if not any(cells) or cells == header or _is_comment(cells[0]):
                continue
            if len(cells) <= columns[-1] or any(cells[len(header) :]):
                raise InputError(
                    f"Line {number} of '{path}' has {len(cells)} cells under a header of "
                    f"{len(header)}. It is cut short, or a comma is both separator and "
                    "decimal mark."
                )
            row = [cells[i] for i in columns]
            marks.update({mark: number for mark in ".," if mark in "".join(row)})
            numbers.extend(_numbers(row, f"Line {number} of '{path}'"))
    except csv.Error as error:
        raise InputError(f"'{path}' is not a table: {error}.") from error
    if len(marks) == 2:
        raise InputError(
            f"'{path}' has numbers with a point (line {marks['.']}) and with a comma (line "
            f"{marks[',']}). Save it with one decimal mark and no thousands separator."
        )
    if not numbers:
        raise InputError(f"'{path}' has a header but no rows.")
    values = np.array(numbers).reshape(-1, len(columns))
    return Table([header[i] for i in columns], values, header)


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and not _is_missing(cell)


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    stripped = (line.strip(" ") for line in lines)
    for cells in csv.reader(stripped, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def _find_header(
    lines: list[str], is_key: Callable[[str], bool], otherwise: str
) -> tuple[int, str, list[str]]:
    # Spaces come last over all lines, so that a title's words are not taken for a header.
    for separators in (_SEPARATORS[:-1], _SEPARATORS[-1:]):
        for number, line in enumerate(lines[:HEADER_WITHIN]):
            for separator in separators:
                cells = next(_rows([line.removeprefix("#")], separator))
                if sum(map(bool, cells)) > 1 and any(map(is_key, cells)):
                    return number, separator, cells
    raise InputError(otherwise)


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _numbers(cells: list[str], place: str) -> list[float]:
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return [_number(cell, place) for cell in cells]


def _number(cell: str, place: str) -> float:
    try:
        return np.nan if _is_missing(cell) else float(re.sub("[−–]", "-", cell.replace(",", ".")))
    except ValueError:
        raise InputError(f"{place} has '{cell}' where a number belongs.") from None
