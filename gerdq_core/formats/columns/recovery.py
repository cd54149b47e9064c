"""The formats and whole times of a graph that was stored without them, recovered from its cells as written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.times import DAY, NO_TIME, Times, days
from gerdq_core.data.schema import Field
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.reading import begin
from gerdq_core.formats.table import Column
from gerdq_core.formats.upload import Dataset, Limits, Options
from gerdq_core.formats.values.dates import read_dates
from gerdq_core.formats.values.numbers import read_numbers


def recovered(dataset: Dataset) -> Dataset:
    """Complete the graph's schema and times."""
    graph, schema = dataset.graph, dataset.graph.schema
    nodes, times = _recover(schema.nodes, graph.feature_names, graph.features, dataset.node_table, "nodes")
    edges, of_edges = _recover(schema.edges, graph.edge_feature_names, graph.edge_features, dataset.edge_table, "edges")
    node_time, edge_time = (
        next((found[each.name] for each in fields if each.is_clock), None)
        for fields, found in ((nodes, times), (edges, of_edges))
    )
    schema = replace(schema, nodes=nodes, edges=edges)
    return replace(
        dataset, graph=replace(graph, times=times, node_time=node_time, edge_time=edge_time, upload_schema=schema)
    )


def _recover(
    fields: Sequence[Field], features: Sequence[str], values: sp.csr_array | None, table: pa.Table | None, part: str
) -> tuple[tuple[Field, ...], dict[str, Times]]:
    """Take each format that gives the most of the stored features from the stored cells."""
    cells = {} if table is None else dict(zip(map(names.key, table.column_names), table.columns, strict=True))
    dates = [each.name for each in fields if each.kind == "date"]
    named = [name for usual in names.TIME for name in dates if names.convention(name) == usual]
    clock = named[:1] or (dates if part == "edges" and len(dates) == 1 else [])
    found, times = [], {}
    for each in fields:
        text = cells.get(each.name)
        if values is None or not (each.kind == "date" or (each.kind == "number" and text and text.type == pa.string())):
            found.append(each)
            continue
        stored = values[:, [features.index(each.name)]].toarray().ravel()
        column = text and Column("", each.name, text.fill_null("") if text.type == pa.string() else text, str)
        if column and each.kind == "number":
            tries = [read_numbers(column, comma) for comma in (False, True)]
            fits = [np.isclose(one.values, stored, rtol=1e-6).sum() for one in tries]
            has_comma = pa.compute.any(pa.compute.match_substring(column.text, ",")).as_py()
            found.append(replace(each, decimal_comma=bool(fits[1] > fits[0] or (fits[1] == fits[0] and has_comma))))
            continue
        best, times[each.name] = 0, np.where(np.isnan(stored), NO_TIME, (np.nan_to_num(stored) * DAY).astype(np.int64))
        for day_first in (False, True) if column else ():
            with begin(Options(day_first=day_first), Limits()) as reading, suppress(InputError):
                assert column
                dates_read = read_dates(replace(column, options=reading.options), reading)
                if (fit := (close := np.isclose(days(dates_read.times), stored, rtol=1e-6)).sum()) > best:
                    best, each = fit, replace(dates_read.form, name=each.name, low=each.low, high=each.high)
                    times[each.name] = np.where(close, dates_read.times, times[each.name])
        found.append(replace(each, is_clock=each.name in clock))
    return tuple(found), times
