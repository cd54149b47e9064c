"""Node embeddings that use no labels."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gerdq_core.arrays import FloatArray, Matrix, State
from gerdq_core.edges import Edges
from gerdq_core.sparse_product import product

_FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Projection:
    """Features onto their leading singular vectors, centred, in unit rows. `axes` is [F, K] and `centre` [K]."""

    axes: FloatArray
    centre: FloatArray

    @staticmethod
    def fit(x: Matrix, seed: int, components: int = 64) -> "Projection":
        """Randomized SVD (Halko et al., 2011) of a bounded sample of rows."""
        rng = np.random.default_rng(seed)
        if x.shape[0] > _FITTED_ROWS:
            x = x[np.sort(rng.choice(x.shape[0], _FITTED_ROWS, replace=False))]
        transposed = x.T if isinstance(x, np.ndarray) else x.T.tocsr()
        basis: FloatArray = rng.standard_normal((x.shape[1], min(components + 32, x.shape[1])), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(product(transposed, product(x, basis)))[0]
        projected = product(x, basis).astype(np.float64)
        rotation = np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :components]
        return Projection((basis @ rotation).astype(np.float32), (projected.mean(axis=0) @ rotation).astype(np.float32))

    @staticmethod
    def along_edges(x: Matrix, edges: Edges, seed: int, components: int = 64) -> "Projection":
        """The directions in which neighbours agree, each stretched by the root of that agreement.

        They are the eigenvectors of Zᵀ·P·Z, for Z three times as many singular directions. What varies from
        node to node drops out, and what a community shares stays.
        """
        wide = Projection.fit(x, seed, 3 * components)
        z = wide.transform(x)
        step = max(1, len(z) // _FITTED_ROWS)
        agreement = z[::step].T @ product(edges.neighbour_mean()[::step], z)
        values, vectors = np.linalg.eigh(agreement + agreement.T)
        turn = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :components]
        return Projection(wide.axes @ turn, wide.centre @ turn)

    def transform(self, x: Matrix) -> FloatArray:
        """[N, K] float32, K being `components` or the number of features if that is smaller."""
        return unit_rows(product(x, self.axes) - self.centre)

    def state(self) -> State:
        return {"axes": self.axes, "centre": self.centre}


def unit_rows(rows: FloatArray) -> FloatArray:
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]


def diffuse(embedding: FloatArray, edges: Edges, steps: int = 10, restart: float = 0.1) -> FloatArray:
    """H <- restart·Z + (1 - restart)·P·H from H = Z, with P row-normalised over A + I; then unit rows."""
    share = ((1 - restart) / (edges.degree + 1))[:, None]
    adjacency, anchor, spread = edges.adjacency(), restart * embedding, embedding
    for _ in range(steps):
        total = product(adjacency, spread)
        total += spread
        total *= share
        total += anchor
        spread = total
    return unit_rows(spread)


def spectral_embedding(edges: Edges, components: int = 32, rounds: int = 12) -> FloatArray:
    """Unit rows that tell communities apart: leading eigenvectors of the normalised adjacency.

    The mean degree is added to every degree (Qin & Rohe, 2013); without it, small detached pieces take all the
    leading eigenvectors. Subspace iteration, unlike Lanczos, takes a time that is linear in the graph.
    """
    scale = sp.diags_array(1 / np.sqrt(edges.degree + max(float(edges.degree.mean()), 1e-6)))
    operator = sp.csr_array(scale @ edges.adjacency() @ scale)
    shape = (edges.n_nodes, min(components + 16, edges.n_nodes))
    basis: FloatArray = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(rounds):
        for _ in range(4):
            # The shift lets the largest eigenvalues outgrow the most negative ones.
            basis = product(operator, basis) + 0.5 * basis
        basis = np.linalg.qr(basis)[0]
    values, rotation = np.linalg.eigh(basis.T @ product(operator, basis))
    return unit_rows((basis @ (rotation * np.maximum(values, 0)))[:, ::-1][:, :components])
