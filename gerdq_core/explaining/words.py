"""Facts about a node, in words. Names and values are the user's own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.times import DAY, written
from gerdq_core.data.schema import Field

_MOST_WORDS = 5


def number(value: float) -> str:
    if np.isnan(value):
        return "blank"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def counted(count: float, thing: str) -> str:
    return f"{number(count)} {thing}{'' if count == 1 else 's'}"


def column_fact(column: Field, names: Sequence[str], own: FloatArray, others: sp.csr_array) -> str:
    """Say what a node has in a column, whose features are `names`, and what a sample of `others` has."""
    if column.kind in ("number", "date"):
        values = others.toarray()[:, 0]
        usual = float(np.median(known)) if len(known := values[~np.isnan(values)]) >= len(values) / 2 else np.nan
        one, other = (
            written(int(v) * DAY) if column.kind == "date" and np.isfinite(v) else number(v) for v in (own[0], usual)
        )
        return f"{column.name} is {one}; typical is {other}"
    if column.kind == "list":
        return f"The values of {column.name}"
    shares, levels = (others != 0).mean(axis=0), [name[len(column.name) + 1 :] for name in names]
    present = sorted(np.flatnonzero(own), key=lambda k: shares[k])[:_MOST_WORDS]
    if not present:
        return f"{column.name} is blank"
    if column.kind == "text":
        return f"{column.name} has the words {', '.join(levels[k] for k in present)}"
    return f"{column.name} is {', '.join(levels[k] for k in present)}, as for {shares[present[0]]:.0%} of nodes"


def edges_fact(kind: str, sent: int, received: int, usual: float, directed: bool, total: str = "") -> str:
    """`kind` is the edge type, or empty."""
    thing = f"{kind} edge".strip()
    ways = [f"{verb} {counted(count, thing)}" for verb, count in (("sent", sent), ("received", received)) if count]
    text = " and ".join(ways) if directed and ways else f"has {counted(sent + received, thing)}"
    return f"{text[0].upper()}{text[1:]}{total}; typical is {number(usual)}"


def labelled(labels: Sequence[str], wanted: str) -> str:
    """Count the labels of the class that is asked about, or else of the commonest."""
    counts = Counter(labels)
    name = wanted if wanted in counts else counts.most_common(1)[0][0]
    others = f" and {len(labels) - counts[name]:,} labelled otherwise" if len(labels) > counts[name] else ""
    return f"{counted(counts[name], 'node')} labelled {name}{others}"
