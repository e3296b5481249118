"""What bodydyn raises. Each message names the cause and the remedy."""

from collections.abc import Iterable


class BodydynError(Exception):
    """The base of every error that bodydyn raises on purpose."""


class InputError(BodydynError, ValueError):
    """An argument, message, model or file is malformed."""


class InsufficientDataError(BodydynError):
    """The data are well formed, but cannot determine what was asked."""


class LimitError(BodydynError):
    """A size is beyond a stated limit."""


class SolverError(BodydynError):
    """A numerical method failed on valid input."""


class StorageError(BodydynError):
    """A result could not be written. What was stored before is untouched."""


def listing(names: Iterable[str], most: int = 20) -> str:
    """Names for a message, cut short where there are many."""
    every = list(names)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more or "none"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones."""
    return InputError(f"There is no {kind} '{name}'. Choose from: {listing(known)}.")
