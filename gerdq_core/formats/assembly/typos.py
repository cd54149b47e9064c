"""An option that names a column or a file which the upload lacks is a typo."""

from collections.abc import Mapping, Sequence
from typing import Any

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.errors import InputError
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Options, Source

_HOMES = {
    **dict.fromkeys(("id_column", "label_column"), ("nodes", "labels")),
    **dict.fromkeys(("source_column", "target_column", "weight_column", "edge_type_column"), ("edges",)),
    **dict.fromkeys(("node_type_column", "feature_columns"), ("nodes",)),
    **dict.fromkeys(("number_columns", "category_columns", "date_columns", "text_columns"), ("nodes", "edges")),
    **dict.fromkeys(("ignore_columns", "time_column"), ("nodes", "labels", "edges")),
    "known_at_column": ("labels",),
}


def check_options(tables: Sequence[Table], options: Options, archive: Source | None = None) -> None:
    """`archive` is a file of arrays, among which `label_column` chooses."""
    _check_columns(options.to_dict(), tables, bool(archive))
    for key, own in (options.per_file or {}).items():
        meant = [table for table in tables if key in options.keys_of(table.part, table.file)]
        arrays = bool(archive and key in options.keys_of("nodes", archive.name))
        if not meant and not arrays:
            scopes = listing([table.scope for table in tables])
            raise InputError(f"The option per_file names {quoted(key)}, but the upload's tables are {scopes}.")
        _check_columns(own, meant, arrays)


def _check_columns(options: Mapping[str, Any], tables: Sequence[Table], arrays: bool) -> None:
    for option, parts in _HOMES.items():
        value = () if arrays and option == "label_column" else options.get(option) or ()
        homes = [table for table in tables if table.part in parts]
        for name in [value] if isinstance(value, str) else value:
            if not homes:
                raise InputError(
                    f"The option {option} names {quoted(name)}, but the upload has no table for it; remove it."
                )
            if not any(table.given(name) for table in homes):
                raise homes[0].lacks(f"column {quoted(name)}", f"Correct the option {option}")
