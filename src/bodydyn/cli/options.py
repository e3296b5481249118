"""Several options as one decorator."""

from collections.abc import Callable

_Command = Callable[..., None]


def together(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
