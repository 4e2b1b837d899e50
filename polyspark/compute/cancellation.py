"""Lets a long task in a thread end early, once its result is no longer wanted."""

from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event

cancelled: ContextVar[Event] = ContextVar("cancelled")


def check_cancelled() -> None:
    if (event := cancelled.get(None)) and event.is_set():
        raise CancelledError
