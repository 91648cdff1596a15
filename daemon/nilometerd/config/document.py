"""A YAML file as plain text values, with the line of each key.

YAML's own guesses are left out: it would read the country NO as false, 15:00 as 900 and the zone 007 as 7.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from nilometer.errors import ConfigError
from nilometerd.config.section import Key

LARGEST_BYTES = 16_000_000
MOST_VALUES = 1_000_000
DEEPEST = 20

_EMPTY = ("", "~", "null", "Null", "NULL")
_CURLY_QUOTES = ("\u201c", "\u201d", "\u201e", "\u2018", "\u2019")


@dataclass
class Document:
    path: Path
    content: Any = field(default=None, compare=False, repr=False)
    lines: dict[Key, int] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def read(cls, path: Path) -> "Document":
        document = cls(path)
        try:
            with path.open("rb") as file:
                data = file.read(LARGEST_BYTES + 1)
        except OSError as error:
            raise ConfigError(
                f"Cannot read the config {path} ({error.strerror}). Check the path and its permissions."
            ) from None
        if len(data) > LARGEST_BYTES:
            raise ConfigError(f"{path} is over {LARGEST_BYTES // 10**6} MB. Is it the config file?")
        try:
            root = yaml.compose(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise ConfigError(_not_yaml(path, data, error)) from None
        if not isinstance(root, yaml.MappingNode):
            raise ConfigError(f"{path} holds no settings. It needs keys such as `timezone:` and `series:`.")
        document.content = document._plain(root, ())
        return document

    def describe(self, key: Key, problem: str) -> str:
        """Lead a problem with the file, the nearest line and the key. A series goes by its name."""
        line = next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), None)
        words = [str(part + 1) if isinstance(part, int) else part for part in key]
        if key[:1] == ("series",):
            with suppress(LookupError, TypeError):
                words[1] = str(self.content["series"][key[1]]["name"] or words[1])
        place = f"{self.path}, line {line}" if line else str(self.path)
        return ": ".join(filter(None, (place, ".".join(words), problem)))

    def _plain(self, node: yaml.Node, key: Key) -> Any:
        self.lines.setdefault(key, node.start_mark.line + 1)
        if len(key) > DEEPEST or len(self.lines) > MOST_VALUES:
            raise ConfigError(self.describe(key[:3], "This is too large or too deep. Check its aliases."))
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*key, number)) for number, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if node.style:  # type: ignore[attr-defined]
            return node.value
        text = node.value.strip()  # YAML keeps a no-break space, which nobody can see.
        if text.startswith(_CURLY_QUOTES):
            raise ConfigError(self.describe(key, 'These are curly quotes. Use straight ones ("), or none.'))
        return None if text in _EMPTY else text

    def _mapping(self, node: yaml.MappingNode, parent: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise ConfigError(f"{self.path}, line {line}: a key must be plain text. Check the brackets.")
            key = (*parent, name)
            earlier, self.lines[key] = self.lines.get(key), line
            if name in own:
                raise ConfigError(self.describe(key, f"This key is already on line {earlier}. Keep one."))
            own[name] = self._plain(value_node, key)
        merged = own.pop("<<", [])
        for shared in merged if isinstance(merged, list) else [merged]:
            if not isinstance(shared, dict):
                raise ConfigError(self.describe((*parent, "<<"), "Only a group of keys can be merged in."))
            own = shared | own
        return own


def _not_yaml(path: Path, data: bytes, error: yaml.YAMLError) -> str:
    """PyYAML's own message may quote the line, and a secret on it."""
    if isinstance(error, yaml.reader.ReaderError):
        line = data.count(b"\n", 0, error.position) + 1
        return f"{path}, line {line}: this is not plain UTF-8 text. Save the file again as UTF-8."
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{path} is not valid YAML."
    text = b"".join(data.splitlines()[mark.line : mark.line + 1])
    if b"\t" in text:
        remedy = "Use spaces, not tabs."
    elif b"\xc2\xa0" in data:
        remedy = "The file has no-break spaces, as text copied from a web page does. Type plain ones."
    else:
        remedy = "Check the indentation, brackets and quotes here and above, and the space after each colon."
    return f"{path}, line {mark.line + 1}: not valid YAML ({getattr(error, 'problem', '')}). {remedy}"
