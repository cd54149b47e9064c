"""From a graph's raw features to a network's input, in a way that can be repeated on a newer graph."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, Matrix, StateDict
from gerdq_core.config import FeatureScaling
from gerdq_core.data.graph import Graph
from gerdq_core.features.sentences import Sentences

_VOCABULARY = 32
"""This many mostly-zero columns of one source are counts of words, not separate measurements."""
_MOST_DEVIATIONS = 6
_CHUNK_VALUES = 1 << 22
_SAMPLE_VALUES, _FEWEST_SAMPLED = 1 << 22, 2000
_TAIL, _FENCE = 0.005, 1.5
"""A measurement's scale is that of its values, drawn in to this many times its width beyond these tails."""
_ARRAYS = ("is_count", "centre", "scale")


@dataclass(frozen=True, eq=False)
class Encoder:
    """Scales features. Under `auto`, counts and categories get TF-IDF and unit rows, and measurements standard scores.

    Shapes:
        is_count: [F] whether a column counts something, so that its absence from a newer graph means zeros.
        centre: [F] a measurement's mean, which also stands in for missing values; 0 for counts.
        scale: [F] a count's inverse document frequency, or one over a measurement's deviation.

    With `sentences`, their vectors follow the other columns.
    """

    names: tuple[str, ...]
    scaling: FeatureScaling
    is_count: BoolArray
    centre: FloatArray
    scale: FloatArray
    sentences: Sentences | None = None

    @staticmethod
    def fit(graph: Graph, scaling: FeatureScaling = "auto") -> "Encoder":
        n_nodes = graph.features.shape[0]
        filled, missing, negative, graded, total = _column_sums(graph.features)
        is_count = _counts(graph.feature_names, (filled + missing) / n_nodes, negative + missing > 0, graded > 0)
        present, fenced = np.maximum(n_nodes - missing, 1), _fenced(graph.features, ~is_count)
        mean = np.where(is_count, 0, (total if fenced is graph.features else _column_sums(fenced)[-1]) / present)
        deviation = np.sqrt((_squares(fenced, mean) + (present - filled) * mean**2) / present)
        # A constant column differs from its mean by rounding alone.
        inverse = np.where(deviation > 1e-7 * np.abs(mean), 1 / np.maximum(deviation, 1e-30), 0)
        idf = np.log((1 + n_nodes) / (1 + filled)) + 1
        return Encoder(graph.feature_names, scaling, is_count, mean, np.where(is_count, idf, inverse))

    def state(self) -> StateDict:
        return {name: getattr(self, name) for name in _ARRAYS}

    @staticmethod
    def restore(
        names: tuple[str, ...], scaling: FeatureScaling, state: StateDict, sentences: Sentences | None = None
    ) -> "Encoder":
        return Encoder(names, scaling, **{name: state[name] for name in _ARRAYS}, sentences=sentences)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names in the order that `auto` gives them: the counts, the measurements, and the sentences' vectors."""
        own = tuple(self.names[k] for k in np.argsort(~self.is_count, kind="stable"))
        return own + (self.sentences.names if self.sentences else ())

    def transform(self, graph: Graph) -> Matrix:
        """Encode as [N, F] float32. Columns are matched by name; those that the encoder never saw are left out."""
        scaled = self._scaled(self._by_name(graph))
        if self.sentences is None:
            return scaled
        return sp.hstack([sp.csr_array(scaled), sp.csr_array(self.sentences.transform(graph))], format="csr")

    def _scaled(self, raw: sp.csr_array) -> Matrix:
        if self.scaling != "auto":
            filled = _with_data(raw, np.where(np.isnan(raw.data), self.centre[raw.indices], raw.data))
            return filled if self.scaling == "raw" else _rows_divided(filled, abs(filled).sum(axis=1))
        if not self.is_count.any():
            return self._standard_scores(raw, norm=4)
        counts = raw if self.is_count.all() else raw[:, self.is_count]
        weighted = _with_data(counts, np.nan_to_num(counts.data) * self.scale[self.is_count][counts.indices])
        words = _rows_divided(weighted, np.sqrt(weighted.power(2, dtype=np.float64).sum(axis=1)))
        if self.is_count.all():
            return words
        return sp.hstack([words, sp.csr_array(self._standard_scores(raw[:, ~self.is_count], norm=1))], format="csr")

    def _standard_scores(self, measurements: sp.csr_array, norm: float) -> FloatArray:
        """Standardise, clip, and shrink so that many columns together have about this norm and no more."""
        scores = measurements.toarray()
        scores -= self.centre[~self.is_count]
        scores *= self.scale[~self.is_count]
        np.clip(np.nan_to_num(scores, copy=False), -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=scores)
        scores *= min(1, norm / np.sqrt(scores.shape[1]))
        return scores

    def _by_name(self, graph: Graph) -> sp.csr_array:
        if graph.feature_names == self.names:
            return graph.features
        position = {name: k for k, name in enumerate(graph.feature_names)}
        padded = graph.features.copy()
        padded.resize(padded.shape[0], len(position) + 1)
        return padded[:, [position.get(name, len(position)) for name in self.names]]


def _fenced(features: sp.csr_array, measured: BoolArray) -> sp.csr_array:
    """Draw the measurements' wild values in, so that a few cells cannot move a scale."""
    if not (columns := np.flatnonzero(measured)).size:
        return features
    rows = max(_FEWEST_SAMPLED, _SAMPLE_VALUES // len(columns))
    sample = features[:: -(-features.shape[0] // rows)][:, columns].tocsc()
    low, high = np.full((2, len(measured)), [[-np.inf], [np.inf]], np.float32)
    for column, start, end in zip(columns, sample.indptr, sample.indptr[1:], strict=False):
        values = sample.data[start:end]
        values, zeros = values[~np.isnan(values)], sample.shape[0] - (end - start)
        # A column that is nearly all zeros has its width in the other values.
        for part in (np.append(values, np.zeros(zeros)), np.append(values, [0] * 4)):
            tail = max(int(_TAIL * len(part)), min(3, len(part) // 20))
            least, most = np.sort(part)[[tail, -1 - tail]].astype(np.float64) if len(part) else (0, 0)
            if most > least:
                low[column], high[column] = np.clip(
                    [least - _FENCE * (most - least), most + _FENCE * (most - least)], -3e38, 3e38
                )
                break
    if not any(((values < low[at]) | (values > high[at])).any() for at, values in _chunks(features)):
        return features
    return _with_data(
        features, np.concatenate([np.clip(values, low[at], high[at]) for at, values in _chunks(features)])
    )


def _chunks(features: sp.csr_array) -> list[tuple[np.ndarray, np.ndarray]]:
    starts = range(0, features.nnz, _CHUNK_VALUES)
    return [(features.indices[k : k + _CHUNK_VALUES], features.data[k : k + _CHUNK_VALUES]) for k in starts]


def _column_sums(features: sp.csr_array) -> FloatArray:
    """Count each column's stored values that are numbers, missing, negative, and not 0 or 1; and sum them."""
    sums = np.zeros((5, features.shape[1]))
    for columns, values in _chunks(features):
        missing = np.isnan(values)
        terms = (~missing, missing, values < 0, (values != 0) & (values != 1), np.nan_to_num(values))
        sums += [np.bincount(columns, term, features.shape[1]) for term in terms]
    return sums


def _squares(features: sp.csr_array, mean: FloatArray) -> FloatArray:
    sums = np.zeros(len(mean))
    for columns, values in _chunks(features):
        sums += np.bincount(columns, np.nan_to_num(values - mean[columns]) ** 2, len(mean))
    return sums


def _counts(names: Sequence[str], density: FloatArray, signed: BoolArray, graded: BoolArray) -> BoolArray:
    """Mark the count columns: flags, and wide mostly-zero blocks: a matrix, a list, a text, or many plain columns."""
    sources = [found.group() if (found := re.match(r".*\[(?=\d+\]$)|[^:=]*:", name)) else "" for name in names]
    _, source, width = np.unique(sources, return_inverse=True, return_counts=True)
    in_block = (width[source] >= _VOCABULARY) & (np.array(sources) != "")
    sparse_block = (np.bincount(source, density) / width < 0.5)[source]
    # A very wide block stays sparse even with signs, as hashed words have: centring would make it dense.
    unsigned_block = ((np.bincount(source, signed) == 0) | (width > 8 * _VOCABULARY))[source]
    loose = ~in_block & graded & ~signed & (density < 0.5)
    return np.where(in_block, sparse_block & unsigned_block, ~graded | (loose & (loose.sum() >= _VOCABULARY)))


def _with_data(matrix: sp.csr_array, data: FloatArray) -> sp.csr_array:
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape, dtype=np.float32)


def _rows_divided(matrix: sp.csr_array, norms: FloatArray) -> sp.csr_array:
    return _with_data(matrix, matrix.data / np.repeat(np.maximum(norms, 1e-12), np.diff(matrix.indptr)))
