"""How graphs, labels, scores and predictions lie in the store: uncompressed `.npz` with a version, never a pickle."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gerdq_core.base.arrays import FloatArray, TextArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import GerdqError

VERSION = 1
_PREDICTED = ("probs", "p_unknown", "label_used", "given", "held_out")


def write_graph(file: BinaryIO, graph: Graph) -> None:
    _write(
        file,
        node_ids=_pack(graph.node_ids.tolist()),
        source=graph.source,
        target=graph.target,
        weight=None if (graph.weight == 1).all() else graph.weight,
        feature_names=_pack(graph.feature_names),
        data=graph.features.data,
        indices=graph.features.indices,
        indptr=graph.features.indptr,
    )


def read_graph(file: BinaryIO, with_features: bool = True) -> Graph:
    stored = _read(file)
    node_ids, source = _node_ids(stored), stored["source"]
    weight = stored["weight"] if "weight" in stored else np.ones(len(source))
    names = tuple(_unpack(stored["feature_names"])) if with_features else ()
    shape = (len(node_ids), len(names))
    content = (stored["data"], stored["indices"], stored["indptr"]) if names else shape
    return Graph(node_ids, source, stored["target"], weight, sp.csr_array(content, shape, np.float32), names)


def read_node_ids(file: BinaryIO) -> TextArray:
    return _node_ids(_read(file))


def read_feature_names(file: BinaryIO) -> tuple[str, ...]:
    return tuple(_unpack(_read(file)["feature_names"]))


def write_labels(file: BinaryIO, labels: Labels) -> None:
    _write(file, classes=_pack(labels.classes), y=labels.y, split=labels.split)


def read_labels(file: BinaryIO) -> Labels:
    stored = _read(file)
    return Labels(tuple(_unpack(stored["classes"])), stored["y"], stored.get("split"))


def write_scores(file: BinaryIO, scores: Scores) -> None:
    _write(file, classes=_pack(scores.classes), logits=scores.logits)


def read_scores(file: BinaryIO) -> Scores:
    stored = _read(file)
    return Scores(tuple(_unpack(stored["classes"])), stored["logits"])


def write_outcome(file: BinaryIO, predictions: Predictions, multiplier: FloatArray | None) -> None:
    arrays = {name: getattr(predictions, name) for name in _PREDICTED}
    _write(file, classes=_pack(predictions.classes), multiplier=multiplier, **arrays)


def read_predictions(file: BinaryIO) -> Predictions:
    stored = _read(file)
    return Predictions(tuple(_unpack(stored["classes"])), **{name: stored[name] for name in _PREDICTED})


def read_multiplier(file: BinaryIO) -> FloatArray | None:
    return _read(file).get("multiplier")


def check_version(found: int, known: int) -> None:
    if found > known:
        raise GerdqError(f"A newer release of gerdq stored this data (format {found}); upgrade gerdq.")


def _write(file: BinaryIO, **arrays: Any) -> None:
    present = {name: array for name, array in arrays.items() if array is not None}
    np.savez(file, allow_pickle=False, version=VERSION, **present)


def _read(file: BinaryIO) -> Mapping[str, NDArray[Any]]:
    """The arrays, each fetched only when it is asked for."""
    stored = np.load(file, allow_pickle=False)
    check_version(int(stored["version"]), VERSION)
    return stored


def _node_ids(stored: Mapping[str, NDArray[Any]]) -> TextArray:
    return np.array(_unpack(stored["node_ids"]), object)


def _pack(texts: Sequence[str]) -> NDArray[np.uint8]:
    # NumPy's own strings would pad every id to the longest, and drop trailing NULs.
    return np.frombuffer(json.dumps(texts).encode(), np.uint8)


def _unpack(packed: NDArray[np.uint8]) -> list[str]:
    return json.loads(packed.tobytes())
