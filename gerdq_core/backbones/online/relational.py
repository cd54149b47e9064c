"""`relational` for new nodes: `Rounds.forward` in NumPy, since PyG's calls for each fold take too long."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from gerdq_core.backbones.online.base import Neighbourhood, Told, stacked
from gerdq_core.backbones.relational.backbone import gains_of, paths_of, standard_scores
from gerdq_core.backbones.relational.module import ROUNDS
from gerdq_core.base.arrays import FloatArray, StateDict, unnest


class RelationalFolds:
    """Values are [folds, N, width]."""

    def __init__(self, states: Sequence[StateDict]) -> None:
        modules = [unnest("module", state) for state in states]
        self._parameters = {name: stacked(modules, name) for name in modules[0]}
        self._centre, self._scale = stacked(states, "centre")[:, None], stacked(states, "scale")[:, None]
        self._told = Told.of(states)

    def logits(self, around: Neighbourhood) -> FloatArray:
        prior, scope = self._parameters["prior"][:, None], around.scope
        paths = [path.astype(np.float32, copy=False) for path in paths_of(around.summaries)]
        gains = zip(gains_of(paths), paths, strict=True)
        shares = [gain / np.maximum(scope.total(path.sum(axis=1)), 1)[:, None] for gain, path in gains]
        x = standard_scores(around.summaries.records.values, self._centre, self._scale)
        told = (around.labels(self._told).T[:, :, None] == np.arange(prior.shape[2])).astype(np.float32)
        logits, own, known = self._linear("start", x), self._linear("embed", x), told.sum(axis=2, keepdims=True)
        sent = _by_node(np.concatenate([np.maximum(own, 0), 2 * (told - known * prior)], axis=2))
        for k, (path, share) in enumerate(zip(paths, shares, strict=True)):
            own = own + self._linear(f"paths.{k}.lin_rel", self._by_fold(share * scope.total(path @ sent)))

        # The rounds reach far: what a neighbour implies depends on how its other neighbours take the news.
        wide = scope.widened(paths[0])
        share = wide.padded(shares[0])
        logits, own, told = (self._by_fold(wide.padded(_by_node(values))) for values in (logits, own, told))
        free, fixed = 2 - 2 * told.sum(axis=2, keepdims=True), 2 * (told - prior)

        def conv(name: str, values: FloatArray) -> FloatArray:
            heard = self._by_fold(share * wide.sums(paths[0], _by_node(values)))
            return self._linear(f"{name}.lin_rel", heard) + self._linear(f"{name}.lin_root", values)

        for _ in range(ROUNDS):
            hidden = np.maximum(own + conv("read", fixed + free * softmax(logits, axis=2)), 0)
            logits = logits + self._linear("update", np.maximum(conv("send", hidden), 0))
        return logits[:, : around.count]

    def _by_fold(self, rows: FloatArray) -> FloatArray:
        return rows.reshape(len(rows), len(self._centre), -1).swapaxes(0, 1)

    def _linear(self, name: str, values: FloatArray) -> FloatArray:
        out, bias = values @ self._parameters[f"{name}.weight"].swapaxes(1, 2), self._parameters.get(f"{name}.bias")
        return out if bias is None else out + bias[:, None]


def _by_node(values: FloatArray) -> FloatArray:
    return values.swapaxes(0, 1).reshape(values.shape[1], -1)
