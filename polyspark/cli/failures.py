"""How errors, interruptions and notices reach the user: as one line on stderr, and never with credentials."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from polyspark.errors import PolysparkError, without_credentials

_FAILED = 1
_INTERRUPTED = 128 + signal.SIGINT  # as a shell reports it


class CommandsWithoutCredentials(TyperGroup):
    """A group of commands whose usage errors, which quote the argument at fault, hold no credentials."""

    def invoke(self, ctx: Any) -> Any:
        """Run the chosen command, and take the credentials out of its usage error."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = without_credentials(error.message)
            raise


class _Notices(logging.Handler):
    """A handler that prints each distinct message of the package's log once, on stderr."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = without_credentials(record.getMessage())
        if message not in self._seen:
            self._seen.add(message)
            print(f"polyspark: {message}", file=sys.stderr)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Print the package's notices, and end the command with one line and no traceback if it fails or is stopped."""
    # A scheduler's SIGTERM gets the same orderly end as Ctrl-C.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    notices = _Notices()
    log = logging.getLogger("polyspark")
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        yield
    except PolysparkError as error:
        print(f"polyspark: error: {error}", file=sys.stderr)
        raise typer.Exit(_FAILED) from error
    except KeyboardInterrupt as interruption:
        print("polyspark: interrupted; the same command takes up the finished work", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from interruption
    finally:
        log.removeHandler(notices)
        signal.signal(signal.SIGTERM, earlier_handler)
