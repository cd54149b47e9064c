"""The base of every reply, and how JSON becomes one."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Any, ClassVar, TypeVar, Union, dataclass_transform, get_args, get_origin

Parsed = TypeVar("Parsed")

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxtuple, _BRIEF.maxdict, _BRIEF.maxstring, _BRIEF.maxother = 2, 3, 3, 80, 160


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Record:
    """Makes each subclass a frozen dataclass, whose `repr` shortens long values and leaves out defaults."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Read by the API: it checks a reply as it is sent, and takes the text under a field as its description.
    __pydantic_config__: ClassVar[Any] = {
        "revalidate_instances": "always",
        "use_attribute_docstrings": True,
        "json_schema_serialization_defaults_required": True,
    }

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False)(cls)

    def __repr__(self) -> str:
        given = {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}
        return f"{type(self).__name__}({', '.join(f'{name}={_BRIEF.repr(value)}' for name, value in given.items())})"


def parse(kind: type[Parsed], values: Mapping[str, Any]) -> Parsed:
    """The dataclass `kind` from `values`. Other keys are left out, so that a newer server breaks no client."""
    return _value(kind, values)


def _value(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _value(next(each for each in arguments if each is not NoneType), value)
    if origin is tuple:
        return tuple(_value(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _value(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, Mapping):
        return kind(**{each.name: _value(each.type, value[each.name]) for each in fields(kind) if each.name in value})
    return kind.fromisoformat(value) if kind in (datetime, date) and isinstance(value, str) else value
