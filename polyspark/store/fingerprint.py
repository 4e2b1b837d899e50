"""Stable names for inputs and settings."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """Return 24 hexadecimal digits that stand for the parts, which are bytes or anything that JSON can hold."""
    digest = hashlib.blake2b(digest_size=12)
    for part in parts:
        content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(content).to_bytes(8) + content)
    return digest.hexdigest()


def seed_for(seed: int, name: str) -> int:
    """Return a 63-bit seed that depends on the run's seed and a name (a lemma, say), and on nothing else."""
    return int(fingerprint(seed, name), 16) >> 33
