"""A person is known by a key: a contractor's id as it is, or an employer's id after a tag."""

import hashlib

EMPLOYER_TAG = "employer\x1f"


def salted_hash(salt: str, key: str) -> str:
    """All that is kept of a forgotten person."""
    return hashlib.sha256((salt + key).encode()).hexdigest()
