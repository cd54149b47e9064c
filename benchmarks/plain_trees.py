"""The baseline of `benchmarks.business`: scikit-learn's boosted trees on a node's columns and its neighbours' means."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.features.aggregation import weighted_means
from gerdq_core.metrics.temperature import fit_temperature
from gerdq_core.selection.folds import make_folds
from gerdq_core.selection.out_of_fold import OutOfFold

_TREES = {"learning_rate": 0.07, "max_leaf_nodes": 8, "min_samples_leaf": 10, "l2_regularization": 5}
_BUDGET = {"max_iter": 400, "n_iter_no_change": 20, "early_stopping": True, "max_features": 0.3, "max_bins": 63}


def predict(nodes: pd.DataFrame, edges: pd.DataFrame, y: IntArray, seed: int) -> FloatArray:
    """Average five folds' trees, each stopped early on its held-out fold. `y` is -1 where there is no label."""
    ends = [pd.Index(nodes["id"]).get_indexer(edges[end]) for end in ("source", "target")]
    sent = sp.csr_array((np.ones(len(edges), np.float32), tuple(ends)), (len(nodes), len(nodes)))
    linked = sp.csr_array((sent + sent.T).sign())
    own = [_numeric(nodes.drop(columns=["id", "label"])), *(m.sum(axis=1)[:, None] for m in (sent, sent.T, linked))]
    if (on_edges := pd.DataFrame(_numeric(edges.drop(columns=["source", "target"])))).shape[1]:
        own += [on_edges.groupby(end).agg(["min", "mean", "max"]).reindex(np.arange(len(nodes))) for end in ends]
    record = np.hstack(own).astype(np.float32)
    first = [weighted_means(sp.csr_array(matrix), record) for matrix in (linked, sent, sent.T)]
    unlabelled = np.hstack([record, *first, weighted_means(linked, first[0])])

    folds, logits = make_folds(y, np.flatnonzero(y >= 0), 5, seed), []
    for fold in folds:
        x, train = np.hstack([unlabelled, _labels_nearby(linked, fold.split.y)]), fold.split.train
        x = x[:, np.ptp(np.nan_to_num(x[train]), axis=0) > 0]
        model = HistGradientBoostingClassifier(**_TREES, **_BUDGET, random_state=seed)
        model.fit(x[train], y[train], X_val=x[fold.held_out], y_val=fold.y)
        logits.append(np.log(np.maximum(model.predict_proba(x), 1e-9)))
    held_out = OutOfFold(folds, [each[fold.held_out] for fold, each in zip(folds, logits, strict=True)])
    return softmax(np.mean(logits, axis=0) / fit_temperature(np.vstack(held_out.rows), held_out.y), axis=1)


def _numeric(table: pd.DataFrame) -> FloatArray:
    """Keep numbers and times, flag each column's eight commonest categories, and reduce `text` to 16 directions."""
    parts = [table.select_dtypes(["number", "bool"]), table.select_dtypes("datetime").astype("int64")]
    for name, column in table.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        if name == "text":
            weights = TfidfVectorizer(min_df=2).fit_transform(column.fillna(""))
            parts.append(pd.DataFrame(TruncatedSVD(16, random_state=0).fit_transform(weights)))
        else:
            parts.append(pd.get_dummies(column)[column.value_counts().head(8).index])
    return np.hstack([part.to_numpy(float) for part in parts])


def _labels_nearby(linked: sp.csr_array, y: IntArray) -> FloatArray:
    """Give the classes' smoothed shares one and two steps away, leaving out walks that return."""
    told = (y[:, None] == np.arange(y.max() + 1)).astype(float)
    spread = 1 / np.maximum(linked.sum(axis=1, dtype=float), 1)[:, None]
    one = linked @ told
    two = np.round(linked @ (one * spread) - (linked @ spread) * told, 9)
    return np.hstack([(each + told.sum(axis=0) / told.sum()) / (1 + each.sum(axis=1)[:, None]) for each in (one, two)])
