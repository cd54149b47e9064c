"""The part `tables`, as the nodes, edges and labels of any other upload."""

from collections.abc import Sequence
from dataclasses import replace

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.files.databases import NamedTable
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.relational.planning import option_column, plan
from gerdq_core.formats.relational.shaping import Known, Shaped, keyed, shape
from gerdq_core.formats.table import Table
from gerdq_core.formats.values import ids

_BESIDE_LABELS = (*names.LABEL, *names.LABEL_TIME, *names.KNOWN_AT, *names.SPLIT)
_NAMING = ("label", "time", "known_at", "weight", "id"), ("number", "category", "date", "text", "ignore")


def shape_database(tables: Sequence[NamedTable], labels: Sequence[Table], known: Known, reading: Reading) -> Shaped:
    """Find the layout, unless the schema has one, and place the rows. `reading` keeps the layout."""
    told = [each for each in tables if len(tables) > 1 and _holds_labels(each.table)]
    tables = [each for each in tables if each not in told]
    labels = [*labels, *(each.table.as_part("labels", reading.options) for each in told)]
    reading.tables[:] = [*(each.table for each in tables), *labels]
    reading.is_timeline |= any(table.known(names.LABEL_TIME) for table in labels)
    if (layout := reading.earlier.layout) is None:
        _check_options(tables, labels, reading)
        layout = plan(tables, [column.name for table in labels for column in table.columns], reading)
    reading.earlier = replace(reading.earlier, layout=layout)
    shaped = shape(tables, layout, known, reading)
    node_ids = ids.concatenate([known.ids, *(table.columns[0].cells for table in shaped.nodes)])
    shaped.labels = [keyed(table, layout, node_ids) for table in labels] or shaped.labels
    if len(shaped.labels) > 1:
        raise InputError(f"{listing([table.file for table in shaped.labels])} each hold labels; keep those of one.")
    return shaped


def _holds_labels(table: Table) -> bool:
    """Whether it has one key, and beside it only a label and its times."""
    options = table.options
    label = table.given(options.label_column) if options.label_column else table.known(names.LABEL)
    rest = [c for c in table.columns if c is not label and names.convention(c.name) not in _BESIDE_LABELS]
    return (
        label is not None and len(rest) == 1 and (names.convention(rest[0].name) != "id" or not ids.is_unique(rest[0]))
    )


def _check_options(tables: Sequence[NamedTable], labels: Sequence[Table], reading: Reading) -> None:
    """An option that names a column which no table has is a typo."""
    named = {f"{role}_column": [name] for role in _NAMING[0] if (name := getattr(reading.options, f"{role}_column"))}
    named |= {f"{kind}_columns": getattr(reading.options, f"{kind}_columns") for kind in _NAMING[1]}
    for option, name in ((option, name) for option, columns in named.items() for name in columns):
        if not any(option_column(each, name) for each in tables) and not any(table.given(name) for table in labels):
            raise InputError(
                f"The option {option} names {quoted(name)}, but none of the tables "
                f"{listing([each.name for each in tables])} has such a column."
            )
