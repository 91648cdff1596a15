"""A short hash of what a series is read from, by which a change to its old readings shows."""

from collections.abc import Iterable
from hashlib import blake2b

from nilometer.arrays import FloatArray, IntArray

Stretch = tuple[int, int]
"""From one instant until before another. Both are UTC midnights."""


def hashed(times_s: IntArray, numbers: FloatArray, stretch: Stretch) -> bytes:
    """Of one location's rows within the stretch. It is empty if there are none."""
    low, high = times_s.searchsorted(stretch)
    content = times_s[low:high].tobytes() + numbers[low:high].tobytes()
    return content and blake2b(content, digest_size=8).digest()


def fingerprint(locations: Iterable[bytes]) -> str:
    """Of each location as `hashed`, in the order of the config."""
    return blake2b(b",".join(locations), digest_size=8).hexdigest()
