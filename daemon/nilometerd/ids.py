"""A series' name and tag values as one `series_id`, and back."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

TagValues = tuple[str, ...]
"""The values of a definition's `group_by` tags."""

# Beside the separator and the escape itself, whatever line protocol cannot carry in a tag.
_RESERVED = re.compile(r"[%/\\\x00-\x1f\x7f]")


def series_id_of(name: str, group: Iterable[str] = ()) -> str:
    """Such as `demand/north`. No two series share one, since a slash within a part is escaped."""
    return "/".join(_RESERVED.sub(lambda found: quote(found[0], safe=""), part) for part in (name, *group))


def split_id(identifier: str) -> tuple[str, TagValues]:
    name, *group = map(unquote, identifier.split("/"))
    return name, tuple(group)
