"""Keeps a starting Spark or Ray from taking over this process's signals, and from outliving its use."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil  # type: ignore[import-untyped, unused-ignore]

_SECONDS_TO_DIE = 10


@contextmanager
def keeping_signal_handlers() -> Iterator[None]:
    """Restore the handlers of SIGINT and SIGTERM after the block.

    Spark replaces the handler of SIGINT, and Ray that of SIGTERM with one that exits without a word.
    """
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        try:
            yield
        finally:
            for number, handler in handlers.items():
                if handler is not None and signal.getsignal(number) != handler:
                    signal.signal(number, handler)
    except SystemExit as request:
        if request.code == signal.SIGTERM:  # it came while Ray's handler was in place
            signal.raise_signal(signal.SIGTERM)
        raise


class Offspring:
    """The processes that a private Spark or Ray has started, so that all of them can be ended.

    Neither framework ends those of an interrupted start, nor waits for its workers.
    """

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """Take in every child process that starts during the block."""
        before = set(psutil.Process().children())
        try:
            yield
        finally:
            self._known |= set(psutil.Process().children()) - before

    def note_descendants(self) -> None:
        """Take in the descendants of the known processes. Once one has ended, nothing shows which were its children."""
        for process in list(self._known):
            with suppress(psutil.NoSuchProcess):
                self._known.update(process.children(recursive=True))

    def end(self) -> None:
        """Kill the known processes and their descendants, and wait a while for them to die."""
        self._send(signal.SIGSTOP)  # so that none starts another unseen
        self.note_descendants()
        self._send(signal.SIGKILL)
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while any(map(is_alive, self._known)) and time.monotonic() < deadline:
            time.sleep(0.02)
        self._known.clear()

    def _send(self, number: signal.Signals) -> None:
        for process in self._known:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


def is_alive(process: psutil.Process) -> bool:
    """Return whether a process is still running. One that only waits to be reaped is not."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
