"""Spark and Ray both wait for ever on a cluster that has no room."""

import logging
import time

from polyspark.errors import PolysparkError

_SECONDS_UNTIL_NOTICE = 60


class Wait:
    """Times how long no unit has been running; gives notice once, and gives up after `limit` seconds."""

    def __init__(self, wanted: str, *, setting: str, limit: float) -> None:
        self._wanted, self._setting, self._limit = wanted, setting, limit
        self._since, self._told = time.monotonic(), False

    def check(self, *, working: bool) -> None:
        if working:
            self._since, self._told = time.monotonic(), False
        waited = time.monotonic() - self._since
        if waited > self._limit:
            raise PolysparkError(
                f"waited {self._limit:g} s for {self._wanted}, and the cluster has no room; "
                f"add workers or raise {self._setting}, then run again"
            )
        if waited > min(_SECONDS_UNTIL_NOTICE, self._limit / 2) and not self._told:
            logging.getLogger(__name__).warning("waiting up to %g s for %s", self._limit, self._wanted)
            self._told = True
