"""A group of settings, and how it says which of its keys is at fault."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

Key = tuple[str | int, ...]


class SettingError(ValueError):
    """Lets a check of a whole section blame one key in it."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A group of settings."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        # Only the outermost section needs a validator, and `status` must start quickly.
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Refuse a misspelt key before anything that follows from it. A key left empty takes its default."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        for key in given:
            if key not in known:
                hint = did_you_mean(str(key), known) or f" The keys here are {', '.join(sorted(known))}."
                raise SettingError((key,), f"There is no such key here.{hint}")
        return {key: value for key, value in given.items() if value is not None}


def did_you_mean(word: str, choices: Any) -> str:
    """A question that names the nearest choice, with a space before it; nothing if none is near."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
