"""What all parts of a config share: the refusal of unknown keys, and the ways in which a value may be written."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from polyspark.errors import did_you_mean
from polyspark.io.files import absolute

BACKSLASH_ADVICE = "YAML reads a backslash between double quotes as an escape, so put the path in single quotes"


def as_list(value: Any) -> Any:
    """Return a list, where one value or none was given."""
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _absolute(path: str) -> str:
    """Return a path as an absolute one, because workers have other working directories than the driver."""
    if not path.strip():
        raise ValueError("a path cannot be empty")
    if re.search(r"[\x00-\x1f]", path):
        raise ValueError(f"the path holds a control character; {BACKSLASH_ADVICE}")
    return absolute(path)


def _regular_expression(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise ValueError(f"no regular expression: {error}") from error


OneOrMore = BeforeValidator(as_list)
NoRepeats = AfterValidator(lambda values: list(dict.fromkeys(values)))
AnyCase = BeforeValidator(_lower)
Location = Annotated[str, AfterValidator(_absolute)]
Pattern = Annotated[str, AfterValidator(_regular_expression)]


class Section(BaseModel):
    """A group of settings, which cannot change once it has been checked."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                shown = str(key).rpartition("@")[2]  # between braces, a comma in a secret starts a key
                raise ValueError(f"unknown key {shown!r}{did_you_mean(str(key), cls.model_fields)}")
        return data
