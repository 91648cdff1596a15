"""From a file to a `Config`, or to a message that names the line, the key and the remedy."""

from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nilometer.errors import ConfigError
from nilometerd.config.document import Document
from nilometerd.config.section import Key, SettingError, did_you_mean
from nilometerd.config.settings import Config

MOST_PROBLEMS = 10

_GROUP = "Expected a group of `key: value` lines, indented below it."
_REMEDIES = {
    "missing": "This key is missing. Add it.",
    "extra_forbidden": "There is no such key here. Check its spelling and indentation.",
    "int_parsing": "{input!r} is not a whole number. Write digits alone, with no unit or separator.",
    "float_parsing": "{input!r} is not a number. Write it like 1250.5, with no unit or thousands separator.",
    "bool_parsing": "{input!r} is neither true nor false. Write one of them.",
    "greater_than": "Choose a value above {gt}.",
    "greater_than_equal": "Choose {ge} or more.",
    "less_than_equal": "Choose {le} or less.",
    "string_type": "Expected one piece of text. Give it a value, in quotes if it has brackets or a colon.",
    "string_too_short": "This is empty. Give it a value.",
    "too_short": "This is empty. Give it at least one entry.",
    "path_type": "Expected the path of a file or folder.",
    "model_type": _GROUP,
    "dict_type": _GROUP,
    "tuple_type": "Expected a list. Start each entry with a dash.",
}


def load(path: Path | str) -> Config:
    """Read and check a config. It opens no other file, and reads no secret."""
    document = Document.read(Path(path).absolute())
    # Keys that start with x- hold anchors for others to share.
    content = {key: value for key, value in document.content.items() if not key.startswith("x-")}
    try:
        config = Config.model_validate(content, context={"folder": document.path.parent})
    except ValidationError as error:
        raise refusal([document.describe(*found) for found in explain(error)]) from None
    config._document = document
    return config


def refusal(problems: list[str]) -> ConfigError:
    more = len(problems) - MOST_PROBLEMS
    return ConfigError("\n".join(problems[:MOST_PROBLEMS]) + (f"\nAnd {more} more." if more > 0 else ""))


def explain(error: ValidationError) -> list[tuple[Key, str]]:
    """Each key at fault, with its problem in an operator's words."""
    found = [_explain(one) for one in error.errors() if one["type"] != "default_factory_not_called"]
    # A list whose entries were refused is not also worth calling empty.
    parents = {key[:depth] for key, _ in found for depth in range(len(key))}
    return [(key, problem) for key, problem in found if key not in parents]


def _explain(details: ErrorDetails) -> tuple[Key, str]:
    key, context, given = details["loc"], details.get("ctx", {}), details["input"]
    if cause := context.get("error"):
        below = cause.key if isinstance(cause, SettingError) else ()
        return (*key, *below), str(cause).rstrip(".") + ("" if str(cause).endswith("?") else ".")
    if details["type"] == "literal_error":
        choices = context["expected"].replace("'", "")
        hint = did_you_mean(str(given), choices.replace(" or ", ", ").split(", "))
        return key, f"Choose {choices}.{hint}"
    if remedy := _REMEDIES.get(details["type"]):
        return key, remedy.format(input=given, **context)
    return key, details["msg"] + "."
