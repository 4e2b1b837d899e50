"""One writer at a time: a file lock on disk, and a lease elsewhere. Neither outlives a writer that dies."""

import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread

from filelock import FileLock, Timeout

from polyspark.errors import PolysparkError
from polyspark.io.files import named_errors, parse_uri
from polyspark.store.folder import RunFolder
from polyspark.store.records import MANIFEST
from polyspark.store.versioned import Version, VersionedStore, versioned_store

_LOCK = ".lock"
_RENEWAL_SECONDS = 3.0
_MISSED_RENEWALS = 10  # after so many, the writer is taken for dead
_FREE = b"free"


class Writer:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def confirm(self) -> None:
        """That this is still the only writer."""

    def publish(self, manifest: bytes) -> None:
        self._folder.write(MANIFEST, manifest)


@contextmanager
def sole_writer(folder: RunFolder) -> Iterator[Writer]:
    if parse_uri(folder.location):
        with _Lease(folder, versioned_store(folder)).held() as writer:
            yield writer
        return
    lock = FileLock(f"{folder.location}/{_LOCK}", blocking=False)
    with named_errors(folder.location):
        try:
            lock.acquire()
        except Timeout as error:
            raise _refusal(folder, "") from error
    try:
        yield Writer(folder)
    finally:
        lock.release()


class _Lease(Writer):
    """No clocks are compared: a lease is dead once it has been watched for a while and has not changed."""

    def __init__(self, folder: RunFolder, store: VersionedStore) -> None:
        super().__init__(folder)
        self._store, self._renewing = store, Lock()
        self._holder = f"process {os.getpid()} on {socket.gethostname()}\n{uuid.uuid4().hex}".encode()
        self._version: Version = None
        self._manifest_version: Version = None

    @contextmanager
    def held(self) -> Iterator["_Lease"]:
        self._version = self._await_vacancy()
        if not self._renew():
            raise _refusal(self._folder, "")
        stop = Event()
        heartbeat = Thread(target=self._beat, args=(stop,), daemon=True)
        heartbeat.start()
        try:
            self._manifest_version = self._store.read(MANIFEST)[1]
            yield self
        finally:
            stop.set()
            heartbeat.join()
            with suppress(PolysparkError):  # it then runs out by itself
                self._store.swap(_LOCK, _FREE, self._version)

    def confirm(self) -> None:
        if not self._renew():
            raise self._lost()

    def publish(self, manifest: bytes) -> None:
        self.confirm()
        if not self._store.swap(MANIFEST, manifest, self._manifest_version):
            raise self._lost()

    def _await_vacancy(self) -> Version:
        content, version = self._store.read(_LOCK)
        deadline = time.monotonic() + _RENEWAL_SECONDS * _MISSED_RENEWALS
        while content not in (None, _FREE) and time.monotonic() < deadline:
            time.sleep(_RENEWAL_SECONDS / 4)
            watched, (content, version) = content, self._store.read(_LOCK)
            if content not in (None, _FREE, watched):
                raise _refusal(self._folder, content.decode(errors="replace").partition("\n")[0])
        return version

    def _renew(self) -> bool:
        with self._renewing:
            content = b"%s\n%d" % (self._holder, time.monotonic_ns())
            version = self._store.swap(_LOCK, content, self._version)
            if not version:  # an earlier renewal may have arrived though its answer did not
                found, current = self._store.read(_LOCK)
                version = (
                    self._store.swap(_LOCK, content, current) if found and found.startswith(self._holder) else None
                )
            self._version = version or self._version
            return version is not None

    def _beat(self, stop: Event) -> None:
        while not stop.wait(_RENEWAL_SECONDS):
            with suppress(PolysparkError):  # the store may be back for the next
                self._renew()

    def _lost(self) -> PolysparkError:
        return PolysparkError(
            f"{self._folder.location}: another polyspark took over while this one was out of touch; "
            "nothing was published, and a rerun takes up the finished work"
        )


def _refusal(folder: RunFolder, holder: str) -> PolysparkError:
    who = f" ({holder})" if holder else ""
    return PolysparkError(f"{folder.location}: another polyspark{who} is writing here; wait for it to end")
