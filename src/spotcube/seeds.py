"""One seed gives an independent stream for everything that has a name."""

import hashlib
import json


def derive_seed(seed: int, *names: str | int) -> int:
    """A 31-bit seed, which every library takes. Streams go by name, so adding one never moves another."""
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
