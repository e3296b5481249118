"""A table under a header, as people and spreadsheets save it."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError
from bodydyn.formats.files import read_text

_SEPARATORS = ("\t", ";", ",", "|", " ")
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_FAILED_FORMULA = re.compile(r"#(n/a|[\w/]+[!?])$", re.IGNORECASE)
HEADER_WITHIN = 200  # lines


@dataclass(frozen=True, eq=False)
class Header:
    line: int
    separator: str
    names: list[str]


class Text:
    """The lines of a file that holds a table."""

    def __init__(self, path: Path) -> None:
        self.path, self.lines = path, read_text(path).splitlines()
        if not any(map(str.strip, self.lines)):
            raise InputError(f"'{path}' is empty.")

    def find(self, is_header: Callable[[list[str]], bool]) -> Header | None:
        """The first line whose cells, by some separator, are a header."""
        # Spaces come last over all lines, so that a title's words are not taken for a header.
        for separators in (_SEPARATORS[:-1], _SEPARATORS[-1:]):
            for number, line in enumerate(self.lines[:HEADER_WITHIN]):
                for separator in separators:
                    cells = next(self._cells([line.removeprefix("#")], separator))
                    if sum(map(bool, cells)) > 1 and is_header(cells):
                        return Header(number, separator, cells)
        return None

    def rows(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """Each line below the header that holds something, with its number from 1."""
        below = self._cells(self.lines[header.line + 1 :], header.separator)
        for number, cells in enumerate(below, header.line + 2):
            comment = cells and cells[0].startswith("#") and not _FAILED_FORMULA.match(cells[0])
            if any(cells) and cells != header.names and not comment:
                yield number, cells

    def numbers(self, header: Header, columns: list[int], until: str | None = None) -> Array:
        """(rows, columns), NaN where a cell is empty. A row that opens with `until` ends it."""
        numbers, marks = array("d"), dict[str, int]()
        for line, cells in self.rows(header):
            if until and re.fullmatch(until, next(filter(None, cells))):
                break
            if len(cells) <= max(columns) or any(cells[len(header.names) :]):
                raise InputError(
                    f"Line {line} of '{self.path}' has {len(cells)} cells under a header of "
                    f"{len(header.names)}. It is cut short, or a comma is both separator and "
                    "decimal mark."
                )
            row = [cells[i] for i in columns]
            if not any(row):
                continue
            marks.update({mark: line for mark in ".," if mark in "".join(row)})
            try:
                numbers.extend([float(cell) for cell in row])
            except ValueError:
                numbers.extend([number(cell, f"Line {line} of '{self.path}'") for cell in row])
        if len(marks) == 2:
            raise InputError(
                f"'{self.path}' has numbers with a point (line {marks['.']}) and with a comma "
                f"(line {marks[',']}). Save it with one decimal mark and no thousands separator."
            )
        if not numbers:
            raise InputError(f"'{self.path}' has a header but no rows.")
        return np.array(numbers).reshape(-1, len(columns))

    def _cells(self, lines: list[str], separator: str) -> Iterator[list[str]]:
        stripped = (line.strip(" ") for line in lines)
        try:
            for cells in csv.reader(stripped, delimiter=separator, skipinitialspace=True):
                yield [cell.strip() for cell in cells]
        except csv.Error as error:
            raise InputError(f"'{self.path}' is not a table: {error}.") from error


def number(cell: str, place: str) -> float:
    """NaN for an empty cell."""
    try:
        plain = re.sub("[−–]", "-", cell.replace(",", "."))
        return np.nan if cell.lower() in _MISSING else float(plain)
    except ValueError:
        raise InputError(f"{place} has '{cell}' where a number belongs.") from None


def checked_times(times: Array, path: Path) -> Array:
    if not np.isfinite(times).all():
        raise InputError(f"Row {np.argmin(np.isfinite(times)) + 1} of '{path}' has no time.")
    return times


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + cell if cell.startswith(tuple("=+-@\t\r")) else cell
