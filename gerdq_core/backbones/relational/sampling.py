"""The part of a graph that one stretch of training reads, so that a step's cost has a bound."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray


def thinned(matrix: sp.csr_array, most: int, rng: np.random.Generator) -> sp.csr_array:
    """Keep about `most` entries of each longer row, drawn by weight and reweighted to keep the expected row."""
    lengths = np.diff(matrix.indptr)
    share = matrix.data / np.repeat(np.maximum(matrix.sum(axis=1), 1e-30), lengths)
    chance = np.where(np.repeat(lengths > most, lengths), np.clip(most * share, 1e-30, 1), 1)
    data = np.where(rng.random(len(chance)) < chance, matrix.data / chance, 0).astype(np.float32)
    kept = sp.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    kept.eliminate_zeros()
    return kept


def around(matrix: sp.csr_array, seeds: IntArray, most: int, rng: np.random.Generator) -> IntArray:
    """Grow a sorted set of at most `most` nodes outwards from `seeds`, hop by hop."""
    nodes = frontier = seeds
    while len(frontier) and len(nodes) < most:
        frontier = rng.permutation(np.setdiff1d(matrix[frontier].indices, nodes))[: most - len(nodes)]
        nodes = np.concatenate([nodes, frontier])
    return np.sort(nodes)


def induced(paths: Sequence[sp.csr_array], nodes: IntArray) -> list[sp.csr_array]:
    return [matrix[nodes][:, nodes] for matrix in paths]
