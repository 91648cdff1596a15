import pytest

from nilometer.errors import ConfigError
from nilometer.readings.units import conversion


@pytest.mark.parametrize(
    ("unit", "wanted", "reading", "factor", "seconds"),
    [
        ("L/s", "m3", "rate", 0.001, 1),
        ("l/s", "m³/d", "rate", 86.4, 0),
        ("cfs", "m3/s", "rate", 0.0283168466, 0),
        ("MGD", "ML/day", "rate", 3.785411784, 0),
        ("AF", "m^3", "total", 1233.4818375, 0),
        ("m3", "L/s", "counter", 1000, -1),
        ("mm of rain", "mm of rain", "total", 1, 0),
    ],
)
def test_known_factors(unit, wanted, reading, factor, seconds):
    assert conversion(unit, wanted, reading) == (pytest.approx(factor), seconds)


@pytest.mark.parametrize(
    ("unit", "reading", "words"),
    [
        (None, "rate", "add `unit`"),
        ("bar", "rate", "'bar'"),
        ("L/s", "total", "is a flow"),
        ("L", "rate", "is a volume"),
    ],
)
def test_what_cannot_be_converted_is_refused(unit, reading, words):
    with pytest.raises(ConfigError, match=words):
        conversion(unit, "m3", reading)
