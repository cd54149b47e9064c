"""The readers, one for each kind of upload."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gerdq_core.arrays import TextArray
from gerdq_core.errors import InputError
from gerdq_core.formats.upload import Dataset, Limits, Options, ScoreKind, Source
from gerdq_core.graph import Graph
from gerdq_core.labels import Labels, Scores, Split


def read_graph(parts: Mapping[str, Sequence[Source]], options: Options, limits: Limits) -> Dataset:
    edges = _table(parts["edges"][0])
    nodes = _table(parts["nodes"][0])
    ids = nodes["id"].to_numpy(object)
    source, target = (pd.Index(ids).get_indexer(edges[end]).astype(np.int32) for end in ("source", "target"))
    if min(source.min(), target.min()) < 0:
        raise InputError(f"{parts['edges'][0].name}: an edge names a node that is not in the node table.")
    weight = edges["weight"].to_numpy(float) if "weight" in edges else np.ones(len(edges))
    names = [name for name in nodes if name not in ("id", "label", "split")]
    features = sp.csr_array(nodes[names].to_numpy(np.float32))
    if parts.get("features"):
        features = sp.csr_array(sp.load_npz(parts["features"][0].path), dtype=np.float32)
        names = [f"features[{k}]" for k in range(features.shape[1])]
    labelled = parts["labels"][0] if parts.get("labels") else parts["nodes"][0] if "label" in nodes else None
    labels = read_labels(labelled, ids, options, limits) if labelled else None
    graph = Graph(ids, source, target, weight, features, tuple(names))
    return Dataset(graph, labels if labels and labels.count else None, (), ())


def read_labels(source: Source, node_ids: TextArray, options: Options, limits: Limits) -> Labels:
    table = _table(source).set_index("id").reindex(node_ids, fill_value="")
    classes = sorted(set(table["label"]) - {""})
    y = pd.Index(classes).get_indexer(table["label"]).astype(np.int32)
    split = np.array([Split[s.upper() or "NONE"] for s in table["split"]], np.int8) if "split" in table else None
    return Labels(tuple(classes), y, split)


def read_scores(source: Source, node_ids: TextArray, kind: ScoreKind, limits: Limits) -> Scores:
    table = _table(source).set_index("id").loc[node_ids].sort_index(axis=1)
    values = table.to_numpy(float)
    return Scores(tuple(table.columns), np.log(np.maximum(values, 1e-12)) if kind == "probs" else values)


def read_answers(source: Source, limits: Limits) -> dict[str, str]:
    table = _table(source)
    return dict(zip(table["id"], table["label"], strict=True))


def _table(source: Source) -> Any:
    return pd.read_csv(source.path, dtype=object, keep_default_na=False)
