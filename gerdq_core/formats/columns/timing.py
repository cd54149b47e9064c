"""The times of a label table, which make its graph a timeline."""

import numpy as np

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.times import NO_TIME, written
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.values.dates import strict_dates, with_day_order


def time_columns(table: Table) -> tuple[Column | None, Column | None]:
    """A label table's columns for as of when a row holds, and for when its label was learned."""
    options = table.options
    taken = [table.given(name) for name in (*options.ignore_columns, options.label_column, options.id_column) if name]
    time, known_at = (
        (table.given(chosen) if chosen else None) or table.known(usual, taken)
        for chosen, usual in ((options.time_column, names.LABEL_TIME), (options.known_at_column, names.KNOWN_AT))
    )
    if known_at and not time:
        raise table.lacks(f"time beside {quoted(known_at.name)}", 'Name it "time", or set the option time_column')
    return time, known_at


def timed_labels(
    label: Column, time: Column, known_at: Column | None, node: IntArray, y: IntArray, test: BoolArray, reading: Reading
) -> TimedLabels:
    """Read the rows' times, and keep one row for each node and time."""
    time, *learned = with_day_order([time, *filter(None, [known_at])])
    when = strict_dates(time, reading)
    if (when == NO_TIME).any():
        raise time.fault(int(when.argmin()), "is blank; give the time as of which the row holds")
    known = np.where(y >= 0, strict_dates(learned[0], reading), NO_TIME) if learned else np.full(len(y), NO_TIME)
    if (early := (known != NO_TIME) & (known < when)).any():
        row = int(early.argmax())
        raise learned[0].fault(row, f"is before the row's time, {written(when[row])}; a label cannot be known earlier")
    rows = TimedLabels(node, when, y, known, test & (y >= 0))
    # A labelled row answers one that only asks.
    order = np.argsort(y < 0, kind="stable")
    first = np.empty(len(y), np.int64)
    first[order] = order[rows.take(order).first_alike()]
    if (clash := (y >= 0) & (y != y[first])).any():
        row = int(clash.argmax())
        raise label.fault(
            row,
            f"is for the same node and time as {quoted(label.value(first[row]))} at {label.locate(int(first[row]))}; "
            "keep one label for each node and time",
        )
    np.maximum.at(known, first, known.copy())
    return rows.take(first == np.arange(len(y)))


def check_timeline(graph: Graph, labels: Labels) -> None:
    """Refuse timed labels that the graph cannot bear out."""
    if (rows := labels.timed) is None:
        return
    if graph.edge_time is None:
        dates = f" Their dates are in {listing(graph.edge_dates)}." if graph.edge_dates else ""
        raise InputError(
            "The labels have times, but the edges have no time column, so a prediction could read edges that came "
            f'later.{dates} Upload the graph with a column "time" on the edges, or name it in time_column. '
            "For one snapshot, name the labels' time in ignore_columns."
        )
    if graph.node_time is not None and (early := rows.time < graph.node_time[rows.node]).any():
        node, time = rows.node[early.argmax()], rows.time[early.argmax()]
        raise InputError(
            f"The labels have a row for {quoted(graph.node_ids[node])} as of {written(time)}, before that node came "
            f"to be on {written(graph.node_time[node])} ({early.sum():,} such rows); correct or remove them."
        )
