"""Limits the wait for a cluster that has no room, for which Spark and Ray would both wait for ever."""

import logging
import time

from polyspark.errors import PolysparkError

_SECONDS_UNTIL_NOTICE = 60


class Wait:
    """A timer of how long no unit has been running. It warns once, and gives up after `limit` seconds."""

    def __init__(self, wanted: str, *, setting: str, limit: float) -> None:
        self._wanted = wanted
        self._setting = setting  # the one that sets the limit
        self._limit = limit
        self._idle_since = time.monotonic()
        self._has_warned = False

    def check(self, *, working: bool) -> None:
        """Start the timer again if any unit is running. Otherwise warn or give up, if it is time to."""
        if working:
            self._idle_since = time.monotonic()
            self._has_warned = False
        waited = time.monotonic() - self._idle_since
        if waited > self._limit:
            raise PolysparkError(
                f"waited {self._limit:g} s for {self._wanted}, and the cluster has no room; "
                f"add workers or raise {self._setting}, then run again"
            )
        if waited > min(_SECONDS_UNTIL_NOTICE, self._limit / 2) and not self._has_warned:
            logging.getLogger(__name__).warning("waiting up to %g s for %s", self._limit, self._wanted)
            self._has_warned = True
