"""What requests and replies have in common."""

from dataclasses import MISSING, fields, is_dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Header, Query
from pydantic import BaseModel, ConfigDict, Field, Strict, create_model

from gerdq_core.base.settings import CheckedConfig

Item = TypeVar("Item")

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on one page.")]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="`next_cursor` of the page before.")]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A repeat with the same key returns what the first request made.")
]


class Request(BaseModel):
    """A request body. An unknown field is refused, so that a typo cannot pass."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Page(BaseModel, Generic[Item]):
    """Newest first. `next_cursor` is null on the last page."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    items: list[Item]
    next_cursor: str | None


def position(cursor: str | None) -> int | None:
    return None if cursor is None else int(cursor)


def next_cursor(end: int, total: int) -> str | None:
    """The cursor after the first `end` items of a list that is paged by position."""
    return str(end) if end < total else None


def request_model(settings: type[CheckedConfig]) -> Any:
    """A request with the fields of a settings class. Dump it with `exclude_unset`: the presets own the defaults."""
    declared: dict[str, Any] = {}
    for field in fields(settings):
        kind: Any = field.type
        if isinstance(kind, type) and is_dataclass(kind) and issubclass(kind, CheckedConfig):
            nested = request_model(kind)
            declared[field.name] = nested, Field(default_factory=nested)
        else:
            assert field.default is not MISSING
            declared[field.name] = _strict(kind), Field(field.default, **field.metadata)
    return create_model(settings.__name__, __base__=Request, __doc__=settings.__doc__, **declared)


def _strict(kind: Any) -> Any:
    """`true` is not a seed, and `"no"` not a boolean."""
    if kind == dict[str, float] | None:
        return dict[str, Annotated[float, Strict()]] | None
    return Annotated[kind, Strict()] if kind in (int, float, bool, int | None, float | None) else kind
