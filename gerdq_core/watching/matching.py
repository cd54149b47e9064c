"""Which prediction an outcome answers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.times import DAY
from gerdq_core.watching.entries import NEVER, Entries


def match(outcomes: pa.Table, predictions: pa.Table) -> tuple[pa.Table, IntArray]:
    """Pair outcomes with the predictions of one day.

    An outcome with a time answers its node's prediction that is nearest to it. One with a date alone, or with no time,
    answers all of its node's predictions that day; without a time, only those from before it was known. Where several
    answer one prediction, the nearest wins, and then the latest known.

    Args:
        outcomes: `row`, `id`, `time` (null, or on this day), `known_at`, `label` and `sampled`.
        predictions: `page`, `id` and `made_at`.

    Returns:
        A row for each answered prediction, with the columns of both; and the `row` of each outcome that matched.
    """
    pairs = outcomes.join(predictions, "id", join_type="inner", use_threads=False)
    row, made_at, known_at = (pairs[name].to_numpy() for name in ("row", "made_at", "known_at"))
    is_timed, time = pairs["time"].is_valid().to_numpy(), pairs["time"].fill_null(0).to_numpy()
    distance = np.where(is_timed, np.abs(made_at - time), DAY)
    rows, place = np.unique(row, return_inverse=True)
    nearest = np.full(len(rows), DAY)
    np.minimum.at(nearest, place, distance)
    is_date = (time % DAY == 0) & (nearest[place] > 0)
    kept = np.where(is_timed, is_date | (distance == nearest[place]), made_at <= known_at)
    pairs = pairs.append_column("distance", [distance]).filter(kept)
    ranked = pairs.sort_by([("distance", "ascending"), ("known_at", "descending"), ("row", "descending")])
    best = ranked.append_column("rank", [np.arange(len(ranked))]).group_by(["page", "id", "made_at"], use_threads=False)
    return ranked.take(best.aggregate([("rank", "min")])["rank_min"]), np.unique(row[kept])


def answered(entries: Entries, answers: pa.Table) -> tuple[Entries, int]:
    """Write the `answers` that `match` gave into the rows, and count the earlier outcomes that they change.

    An answer without a label changes no outcome; it can only put the row into the random sample.
    """
    keys = pa.table({"id": entries.table["id"], "made_at": entries.table["time"], "place": np.arange(len(entries))})
    given = keys.join(answers, ["id", "made_at"], use_threads=False).sort_by("place")
    before, label = entries.table["outcome"], given["label"]
    differs = pc.not_equal(before, label).fill_null(False).to_numpy()
    is_new = differs | (label.is_valid().to_numpy() & before.is_null().to_numpy())
    known_at = np.maximum(given["known_at"].fill_null(NEVER).to_numpy(), entries.column("time"))
    # An outcome that is merely sent again was known when it was first sent.
    earlier = np.where(
        label.is_valid().to_numpy(), np.minimum(known_at, entries.column("known_at")), entries.column("known_at")
    )
    changed = entries.with_columns(
        outcome=pc.coalesce(label, before),
        known_at=np.where(is_new, known_at, earlier),
        sampled=entries.column("sampled") | given["sampled"].fill_null(False).to_numpy(),
    )
    return changed, int(differs.sum())
