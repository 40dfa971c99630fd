"""Faults that the user can mend, and how a command reports them."""

import os
import sys
from collections.abc import Callable

ALL_DONE = 0
SOME_FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130


class CrnnError(ValueError):
    """Bad input. The message names the file or option, the cause and the remedy."""


class ImageError(CrnnError):
    """One image cannot be used; the others still can."""


def tell(message: str) -> None:
    """Messages go to stderr, so that stdout holds results alone."""
    print(message, file=sys.stderr, flush=True)


def how_to_get(error: ModuleNotFoundError) -> str:
    """The light install leaves libraries out on purpose."""
    return (
        f"this needs {(error.name or str(error)).partition('.')[0]}, which is not installed; "
        "`pip install .` in crnn's checkout installs everything"
    )


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, turning the faults that are not bugs into one line and a status."""
    try:
        if sys.stdout is None:
            raise CrnnError("standard output is closed; redirect it to a file instead")
        status = command()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SOME_FAILED
    except CrnnError as error:
        tell(f"error: {error}")
        return WRONG_USAGE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        tell(f"error: {place}{error.strerror or error}")
        return WRONG_USAGE
    except ModuleNotFoundError as error:
        tell(f"error: {how_to_get(error)}")
        return WRONG_USAGE
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
