"""Whether the two ends of an edge list name one kind of thing, as payer and payee do, or two, as users and films do."""

import re

import pyarrow.compute as pc

from gerdq_core.base.quoting import listing
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.relational.keys import stem, words
from gerdq_core.formats.table import Table

_DIRECTION = re.compile(r"from|to|source|target|src|dst|dest(ination)?|orig(in)?|start|end|left|right|other|[ab]$|\d")
_ROLES = re.compile(
    r"pay(er|ee)|sender|receiver|recipient|beneficiary|(counter)?party|debtor|creditor|follow\w+|friend|call(er|ee)|"
    r"parent|child|cit(ing|ed)|refer\w+|invit\w+|trust\w+|rat(er|ee)|manager|neighbou?r|contact|head|tail|subject|object"
)
_KINDS = tuple(
    re.compile(kind)
    for kind in (
        "user|customer|client|member|person|account|author|reviewer|visitor|student|patient|player|driver|actor|card",
        "movie|film|item|product|book|song|track|artist|article|paper|post|video|game|sku|stock|course|recipe|page",
        "merchant|shop|store|business|restaurant|vendor|supplier|company|team|constructor|group|venue",
        "device|terminal|session|ip$|phone|email",
        "tag|category|topic|genre|race|event|order|invoice",
    )
)


def two_sides(table: Table, reading: Reading) -> tuple[str, str] | None:
    """The ends' columns, if each has ids of its own that would otherwise be taken for the other's."""
    source, target = table.fixed("source"), table.fixed("target")
    assert source and target
    stems = [_DIRECTION.sub("", stem(end.name)) for end in (source, target)]
    if not table.named or not all(stems) or stems[0] == stems[1] or any(map(_ROLES.search, stems)):
        return None
    kinds = [next((kind for kind in _KINDS if kind.search(stem(end.name))), None) for end in (source, target)]
    are_keys = all(words(end.name)[-1] in ("id", "key", "code") for end in (source, target))
    if not (are_keys or all(kinds)) or not pc.any(pc.is_in(pc.unique(source.text), pc.unique(target.text))).as_py():
        return None
    ends = source.name, target.name
    if all(kinds) and kinds[0] is not kinds[1]:
        return ends
    raise reading.undecided(
        f"{table.file}: {listing(ends)} share some values, and may name one kind of node or two. If each has its own "
        "ids, name both in the option entity_columns; if they share one set, give it as an empty list.",
        "",
        {"Each has its own ids": {"entity_columns": list(ends)}, "They share their ids": {"entity_columns": []}},
    )
