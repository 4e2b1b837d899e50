"""Writes that succeed only if a file is as it was last seen, which pyarrow's file systems do not offer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from polyspark.errors import PolysparkError
from polyspark.io.files import Uri, parse_uri
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder

Version = str | None  # None: there is no such file

_CONDITION_FAILED = (404, 409, 412)  # the file is gone, is being written by another, or has changed


class VersionedStore(Protocol):
    """The files of a run, each with a version that changes when its content does."""

    def read(self, name: str) -> tuple[bytes | None, Version]:
        """Return a file's content and version; both are None if there is no such file."""

    def swap(self, name: str, content: bytes, expected: Version) -> Version:
        """Write a file if it has the expected version. Return the new version, or None if it had another."""


def versioned_store(folder: RunFolder) -> VersionedStore:
    """Return the best store that there is for the folder's location."""
    uri = parse_uri(folder.location)
    return _S3(folder.location, uri) if uri and uri.scheme == "s3" else _CheckThenWrite(folder)


class _CheckThenWrite:
    """A store on any file system. It is not atomic: two writers within a moment of each other may both get through."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def read(self, name: str) -> tuple[bytes | None, Version]:
        content = self._folder.read(name)
        return content, None if content is None else fingerprint(content)

    def swap(self, name: str, content: bytes, expected: Version) -> Version:
        _, version = self.read(name)
        if version != expected:
            return None
        self._folder.write(name, content)
        return fingerprint(content)


class _S3:
    """A store that uses S3's conditional writes, which are atomic. A version is an ETag."""

    def __init__(self, location: str, uri: Uri) -> None:
        import boto3  # slow to import
        from botocore.config import Config

        self._location = location
        self._bucket = uri.host
        self._prefix = uri.path.rstrip("/")
        self._client = boto3.Session(uri.user or None, uri.secret or None).client(
            "s3", config=Config(retries={"mode": "standard", "max_attempts": 8})
        )

    def read(self, name: str) -> tuple[bytes | None, Version]:
        with self._named_errors(name), suppress(self._client.exceptions.NoSuchKey):
            answer = self._client.get_object(Bucket=self._bucket, Key=self._key(name))
            return answer["Body"].read(), answer["ETag"]
        return None, None

    def swap(self, name: str, content: bytes, expected: Version) -> Version:
        condition = {"IfMatch": expected} if expected else {"IfNoneMatch": "*"}
        with self._named_errors(name):
            try:
                answer = self._client.put_object(Bucket=self._bucket, Key=self._key(name), Body=content, **condition)
                return answer["ETag"]
            except self._client.exceptions.ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] not in _CONDITION_FAILED:
                    raise
        found, version = self.read(name)
        return version if found == content else None  # a retry fails its condition if the first try did arrive

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}".lstrip("/")

    @contextmanager
    def _named_errors(self, name: str) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise PolysparkError(f"{self._location}/{name}: {error}") from error
