"""Names and tags, as requests give and filter by them."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import AfterValidator, Field

from app.api.schemas import Request
from app.store.naming import Filter

_NO_CONTROLS = r"^[^\x00-\x1f]*$"


def _visible(name: str) -> str:
    if name and not name.strip():
        raise ValueError("a name needs more than spaces")
    return name


Name = Annotated[str, Field(max_length=200, pattern=_NO_CONTROLS), AfterValidator(_visible)]
Tag = Annotated[str, Field(min_length=1, max_length=100, pattern=_NO_CONTROLS, examples=["team=fraud"])]
Tags = Annotated[list[Tag], Field(max_length=50), AfterValidator(lambda tags: sorted(set(tags)))]


class Renaming(Request):
    """What is left out stays as it is."""

    name: Name | None = None
    tags: Tags | None = Field(None, description="These replace the earlier tags.")


async def _filter(
    name: Annotated[str | None, Query(description="Only those of exactly this name.")] = None,
    tag: Annotated[
        tuple[Tag, ...], Query(max_length=50, description="Only those with this tag. May be repeated.")
    ] = (),
    search: Annotated[str, Query(max_length=200, description="Words to find in the name, the tags or the id.")] = "",
) -> Filter:
    return Filter(name, tag, search)


Named = Annotated[Filter, Depends(_filter)]
