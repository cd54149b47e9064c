"""Generated graphs whose classes show only in their edges' direction, types and columns, or far from a node."""

from functools import cache

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.data.graph import Graph
from gerdq_core.features.inputs import Inputs
from gerdq_core.features.readout import Readout
from gerdq_core.features.tables import Tables


def graph_of(source, target, x=None, names=None, weight=None, **fields):
    x = np.zeros((max(*source, *target) + 1, 0)) if x is None else np.asarray(x)
    ids, names = np.array([f"n{k}" for k in range(len(x))], object), names or [f"x{k}" for k in range(x.shape[1])]
    weight = np.ones(len(source)) if weight is None else np.asarray(weight, float)
    ends = np.asarray(source, np.int32), np.asarray(target, np.int32)
    return Graph(ids, *ends, weight, sp.csr_array(x.astype(np.float32)), tuple(names), **fields)


def edge_columns(**columns):
    values = sp.csr_array(np.column_stack(list(columns.values())).astype(np.float32))
    return {"edge_features": values, "edge_feature_names": tuple(columns)}


def tables_of(graph, readout=None, previous=None):
    inputs = Inputs.fit(graph, "auto", 0, torch.device("cpu"))
    return Tables(graph, inputs.x, readout or Readout.fit(graph, inputs.x, inputs.names, 0), previous)


@cache
def payments(sign="amount", nodes=500, seed=0):
    """Random edges between accounts, of which a third are mules. The nodes' own columns are noise, with gaps.

    A mule shows in one way: by `direction` it mostly receives, by `type` it sends refunds, by `amount` negative ones.
    """
    rng = np.random.default_rng(seed)
    y = (rng.random(nodes) < 1 / 3).astype(np.int32)
    source, target = rng.integers(nodes, size=(2, 6 * nodes))
    if sign == "direction":
        turn = (y[source] > y[target]) & (rng.random(len(source)) < 0.95)
        source, target = np.where(turn, target, source), np.where(turn, source, target)
    marked = rng.random(len(source)) < np.where(y[source] == 1, 0.8, 0.1)
    chance = rng.random(len(source)) < 0.3
    amount = rng.lognormal(3, 1.5, len(source)) * np.where(marked if sign == "amount" else chance, -1, 1)
    amount[rng.random(len(source)) < 0.05] = np.nan
    x = np.where(rng.random((nodes, 2)) < 0.1, np.nan, rng.lognormal(0, 2, (nodes, 2)))
    kinds = {"edge_type": (marked if sign == "type" else chance).astype(np.int32), "edge_type_names": ("pay", "refund")}
    return graph_of(source, target, x, ["age", "balance"], **kinds, **edge_columns(amount=amount)), y


@cache
def complaints(nodes=900, seed=0):
    """Each node on a ring lists how many of its four neighbours are bad. Its own class is in none of its columns."""
    y = (np.random.default_rng(seed).random(nodes) < 0.25).astype(np.int32)
    source = np.repeat(np.arange(nodes), 4)
    target = (source + np.tile([-7, -1, 1, 7], nodes)) % nodes
    return graph_of(source, target, np.bincount(source, y[target])[:, None], ["complaints"]), y
