"""The unit that the name of a field or column spells."""

import re
from functools import lru_cache

_VOLUMES = {
    "m3": "m3|cbm|cubic met(?:er|re)s?",
    "L": "l|lit(?:er|re)s?",
    "kL": "kl",
    "ML": "ml|megalit(?:er|re)s?",
    "hm3": "hm3",
    "gal": "gal|gallons?",
    "kgal": "kgal",
    "MG": "mgal",
    "ft3": "ft3",
    "CCF": "ccf",
    "AF": "acre f(?:ee|oo)?t",
}
_DURATIONS = {"s": "s|sec|second", "min": "min|minute", "h": "h|hr|hour", "d": "d|day"}
_SHORTHANDS = {
    "cfs": "cfs",
    "m3/s": "cms|cumecs",
    "m3/h": "cmh",
    "L/min": "lpm",
    "gpm": "gpm",
    "gpd": "gpd",
    "MGD": "mgd",
}
_PATTERNS = {
    # Alone, "min" after a volume may as well be its minimum.
    f"{volume}/{duration}": f"(?:{spelt})(?: ?per ?| ?p|{'' if duration == 'min' else ' ?|'}/)(?:{per})"
    for volume, spelt in _VOLUMES.items()
    for duration, per in _DURATIONS.items()
}


def words_of(name: str) -> str:
    """In lower case, with single spaces between them.

    >>> words_of("NetInflow_m³ / h")
    'net inflow m3/h'
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower().replace("³", "3").replace("^", "")
    return re.sub(" ?/ ?", "/", re.sub(r"(?:[^\w/]|_)+", " ", spaced)).strip()


@lru_cache(maxsize=256)
def unit_in(name: str) -> str | None:
    """
    >>> [unit_in(name) for name in ("flow_lps", "Inflow (m³/h)", "volume_m3", "chlorine mg/l", "level")]
    ['L/s', 'm3/h', 'm3', None, None]
    """
    words = words_of(name)
    for patterns in (_SHORTHANDS, _PATTERNS, _VOLUMES):
        for unit, pattern in patterns.items():
            if re.search(f"(?:^| )(?:{pattern})(?: |$)", words):
                return unit
    return None
