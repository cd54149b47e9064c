"""Tensors as arrays, checked against the shape that they must have."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from gerdq_core.errors import InputError


def as_array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def as_vector(name: str, values: Any, length: int) -> np.ndarray:
    array = as_array(values)
    if array.shape not in ((length,), (length, 1)):
        raise InputError(f"{name} must have shape [{length}], not {list(array.shape)}; pass one column.")
    return array.ravel()


def distinct_texts(name: str, values: Any, length: int) -> tuple[str, ...]:
    texts = tuple(map(str, values.tolist() if hasattr(values, "tolist") else values))
    if not len(texts) == len(set(texts)) == length:
        raise InputError(f"{name} must hold {length} distinct values; it has {len(set(texts))} among {len(texts)}.")
    return texts


def as_features(x: Any, n_nodes: int, name: str = "x") -> sp.csr_array:
    if x is None:
        return sp.csr_array((n_nodes, 0), dtype=np.float32)
    if len(x.shape) != 2 or x.shape[0] != n_nodes:
        raise InputError(f"{name} must have shape [{n_nodes}, features], not {list(x.shape)}.")
    if isinstance(x, torch.Tensor) and x.layout != torch.strided:
        entries = x.to_sparse_coo().coalesce()
        x = sp.coo_array((as_array(entries.values().float()), tuple(as_array(entries.indices()))), shape=x.shape)
    features = sp.csr_array(x if sp.issparse(x) else as_array(x).astype(np.float32, copy=False), dtype=np.float32)
    if np.isinf(features.data).any():
        raise InputError(f"{name} holds an infinite value; use NaN for a missing one.")
    return features
