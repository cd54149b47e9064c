"""A table of outcomes: what became of the nodes that a named model answered for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import TextArray
from gerdq_core.base.times import DAY, NO_TIME, written
from gerdq_core.data.labels import Split
from gerdq_core.data.layout import Layout
from gerdq_core.data.schema import Schema
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns.labelling import SplitColumns, label_column, read_classes
from gerdq_core.formats.readers import label_table
from gerdq_core.formats.reading import begin
from gerdq_core.formats.relational.shaping import keyed
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import Limits, Options, Source
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.dates import strict_dates, with_day_order


def read_outcomes(
    source: Source,
    classes: Sequence[str],
    now: int,
    options: Options,
    limits: Limits,
    keys: tuple[Layout, TextArray] | None = None,
) -> pa.Table:
    """Read `id`, `label`, `time`, `known_at` and `sampled`, with null for a blank label or time.

    A graph of tables brings its layout and ids as `keys`, so that the table may be keyed as its labels are.
    """
    with begin(options, limits, Schema(classes=tuple(classes))) as reading:
        reading.is_timeline, table = True, label_table(source, (), reading)
        table = keyed(table, keys[0], pa.chunked_array([keys[1].tolist()], pa.string())) if keys else table
        node, columns = ids.id_column(table, reading), {each.name: each for each in with_day_order(table.columns)}
        time, known_at = (
            columns[found.name] if (found := (table.given(chosen) if chosen else table.known(usual))) else None
            for chosen, usual in ((options.time_column, names.LABEL_TIME), (options.known_at_column, names.KNOWN_AT))
        )
        plain = Table(tuple(each for each in table.columns if each.name not in [c.name for c in (time, known_at) if c]))
        label = label_column(plain, node, reading)
        found_labels, sampled = (
            read_classes(label, reading),
            SplitColumns.of(table, [node, label]).read(len(table)) == Split.RANDOM,
        )
        when, known = (
            strict_dates(each, reading) if each else np.full(len(table), NO_TIME) for each in (time, known_at)
        )
        if known_at and (known > now + DAY).any():
            raise known_at.fault(
                int(known.argmax()), "has not come yet; give the time at which the outcome was learned"
            )
        if known_at and (early := (known != NO_TIME) & (known < when)).any():
            raise known_at.fault(row := int(early.argmax()), f"is before the prediction's time, {written(when[row])}")
        known = np.where(known == NO_TIME, now, np.minimum(known, now))
        mentions = ids.unescaped(ids.as_ids(node).cells)
        mentions = mentions if node.is_text and not _are_floats(mentions) else ids.plain(mentions)
        _check_clashes(label, mentions, found_labels.y, when, known)
        y = pa.array(found_labels.y, mask=found_labels.y < 0)
        rows = {
            "id": mentions,
            "label": pa.array(found_labels.classes, pa.string()).take(y),
            "time": pa.array(when, mask=when == NO_TIME),
        }
        outcomes = pa.table(rows | {"known_at": known, "sampled": sampled}).filter((found_labels.y >= 0) | sampled)
        if not len(outcomes):
            raise InputError(f"{source.name} has no outcomes; give at least one row a label.")
        return outcomes


def _are_floats(mentions: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.ends_with(mentions, ".0")).as_py())


def _check_clashes(
    label: Column, mentions: pa.ChunkedArray, y: np.ndarray, time: np.ndarray, known_at: np.ndarray
) -> None:
    """Of two outcomes of one prediction the later holds, so they must not be of one moment."""
    node = ids.distinct(mentions)[1]
    order = np.lexsort((known_at, time, node))
    order = order[y[order] >= 0]
    same = np.logical_and.reduce([np.diff(each[order]) == 0 for each in (node, time, known_at)])
    if (clash := same & (np.diff(y[order]) != 0)).any():
        first, second = order[clash.argmax() :][:2]
        raise label.fault(
            second, f"is for the same prediction as another label at {label.locate(int(first))}; keep one"
        )
