"""Frozen settings that check themselves.

They are plain dataclasses because the library must run on hosts with only the scientific packages. The keys of
a field's metadata are pydantic's, so the API derives its request schemas from the same declarations.
"""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Self, get_args, get_origin

from gerdq_core.errors import InputError

_BOUNDS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "above"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "below"),
    "pattern": (lambda value, pattern: re.fullmatch(pattern, value), "of the form"),
}


def setting(default: Any, description: str | None = None, **bounds: Any) -> Any:
    """Declare a field with bounds (`ge`, `gt`, `le`, `lt`, `pattern`)."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True, kw_only=True)
class CheckedConfig:
    def __post_init__(self) -> None:
        for declared in fields(self):
            value = _checked(declared.name, getattr(self, declared.name), declared.type)
            for key, (holds, words) in _BOUNDS.items():
                if value is not None and key in declared.metadata and not holds(value, declared.metadata[key]):
                    raise InputError(f"{declared.name} must be {words} {declared.metadata[key]}, not {value!r}.")
            object.__setattr__(self, declared.name, value)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Read settings from a request or `to_dict`. An unknown name is refused, so that a typo cannot pass."""
        names = [declared.name for declared in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            raise InputError(f"There is no setting {unknown[0]!r}; the settings are {', '.join(names)}.")
        return cls(**options)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _checked(name: str, value: Any, kind: Any) -> Any:
    """Convert the value to the plain Python type that its field declares."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _checked(name, value, arguments[0])
    if origin is Literal:
        if value not in arguments:
            raise InputError(f"{name} must be one of {', '.join(arguments)}, not {value!r}.")
        return value
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{name} must be a list, not {value!r}.")
        return tuple(_checked(f"each of {name}", item, arguments[0]) for item in value)
    if origin is dict:
        if not isinstance(value, Mapping):
            raise InputError(f"{name} must be a mapping, not {value!r}.")
        return {
            _checked(f"each name in {name}", key, arguments[0]): _checked(f"{name}[{key!r}]", item, arguments[1])
            for key, item in value.items()
        }
    if kind in (int, float):
        if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
            raise InputError(f"{name} must be {'a whole number' if kind is int else 'a number'}, not {value!r}.")
        if kind is float and not math.isfinite(value):
            raise InputError(f"{name} must be finite, not {value!r}.")
        return kind(value)
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__}, not {value!r}.")
    return value
