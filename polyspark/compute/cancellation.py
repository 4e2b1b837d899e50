"""Lets a long task in a thread end early, once its result is no longer wanted."""

from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event

# Whoever starts the thread gives it an event here, and sets the event to cancel its task.
cancelled: ContextVar[Event] = ContextVar("cancelled")


def check_cancelled() -> None:
    """Raise CancelledError if this thread's task has been cancelled. Long loops call this between their steps."""
    event = cancelled.get(None)
    if event is not None and event.is_set():
        raise CancelledError
