"""Names and values as InfluxQL. Bind parameters cannot stand for names, and InfluxDB 3.0 ignores them."""

from nilometer.errors import DataError

_IDENTIFIER = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_STRING = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n"})


def identifier(name: str) -> str:
    """A database, retention policy, measurement, tag key or field key."""
    return f'"{_expressible(name).translate(_IDENTIFIER)}"'


def string(value: str) -> str:
    """A tag value, time zone or other text."""
    return f"'{_expressible(value).translate(_STRING)}'"


def tag_equals(key: str, value: str) -> str:
    """A condition on a tag, also where a field has the same name."""
    return f"{identifier(key)}::tag = {string(value)}"


def _expressible(text: str) -> str:
    # InfluxQL reads a carriage return as a newline and NUL as the end, and has no escape for either.
    if "\r" in text or "\0" in text:
        raise DataError(f"InfluxQL cannot express {text!r}. Remove the carriage return or NUL from it.")
    return text
