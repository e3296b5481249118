"""Loading a model through a library that is an optional extra."""

import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager

from bodydyn.errors import BodydynError, InputError


@contextmanager
def loading(source: str, extra: str) -> Iterator[None]:
    """Explains the library's failures, and undoes what it does to the process.

    OpenSim makes text files open as ASCII, and takes ROS off child processes' library path.
    """
    own_locale, environment = locale.setlocale(locale.LC_ALL), dict(os.environ)
    try:
        yield
    except BodydynError:
        raise
    except ImportError as error:
        raise InputError(
            f"This model needs the '{extra}' extra ({error}). In bodydyn's source folder, run: "
            f"pip install '.[{extra}]'"
        ) from error
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"{extra} cannot load '{source}': {' '.join(str(error).split())}"
        ) from error
    finally:
        locale.setlocale(locale.LC_ALL, own_locale)
        os.environ.update(environment)
