"""`relational` for new nodes: `Rounds.forward` in NumPy, since PyG's calls for each fold take too long."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from gerdq_core.backbones.online.base import Neighbourhood, Told, stacked
from gerdq_core.backbones.relational.backbone import gains_of, paths_of, standard_scores
from gerdq_core.backbones.relational.module import ROUNDS
from gerdq_core.base.arrays import FloatArray, Matrix, State, unnest
from gerdq_core.features.scope import Scope


class RelationalFolds:
    """Values are [folds, N, width]."""

    def __init__(self, states: Sequence[State]) -> None:
        modules = [unnest("module", state) for state in states]
        self._parameters = {name: stacked(modules, name) for name in modules[0]}
        self._centre, self._scale = stacked(states, "centre")[:, None], stacked(states, "scale")[:, None]
        self._told = Told.of(states)

    def logits(self, around: Neighbourhood) -> FloatArray:
        prior, paths = self._parameters["prior"][:, None], paths_of(around.summaries)
        means = [_mean_along(path, gain, around.scope) for path, gain in zip(paths, gains_of(paths), strict=True)]
        x = standard_scores(around.summaries.records.values, self._centre, self._scale)
        told = (around.labels(self._told).T[:, :, None] == np.arange(prior.shape[2])).astype(np.float32)
        logits, own, known = self._linear("start", x), self._linear("embed", x), told.sum(axis=2, keepdims=True)
        sent = np.concatenate([np.maximum(own, 0), 2 * (told - known * prior)], axis=2)
        for k, mean in enumerate(means):
            own = own + self._linear(f"paths.{k}.lin_rel", mean(sent))
        free, fixed = 2 - 2 * known, 2 * (told - prior)

        def conv(name: str, values: FloatArray) -> FloatArray:
            return self._linear(f"{name}.lin_rel", means[0](values)) + self._linear(f"{name}.lin_root", values)

        for _ in range(ROUNDS):
            hidden = np.maximum(own + conv("read", fixed + free * softmax(logits, axis=2)), 0)
            logits = logits + self._linear("update", np.maximum(conv("send", hidden), 0))
        return logits[:, : around.count]

    def _linear(self, name: str, values: FloatArray) -> FloatArray:
        out, bias = values @ self._parameters[f"{name}.weight"].swapaxes(1, 2), self._parameters.get(f"{name}.bias")
        return out if bias is None else out + bias[:, None]


def _mean_along(path: Matrix, gain: int, scope: Scope) -> Callable[[FloatArray], FloatArray]:
    share = gain / np.maximum(scope.total(path.sum(axis=1)), 1)[:, None]

    def mean(values: FloatArray) -> FloatArray:
        folds, n_nodes, _ = values.shape
        sums = scope.total(path @ values.swapaxes(0, 1).reshape(n_nodes, -1))
        return (share * sums).reshape(n_nodes, folds, -1).swapaxes(0, 1)

    return mean
