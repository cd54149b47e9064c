"""The best single multiplier for all edges: the policy's starting point, and the control that it must beat."""

from dataclasses import dataclass

from gerdq_core.backbones.base import Backbone
from gerdq_core.base.arrays import FloatArray
from gerdq_core.reweighters.ladder import LADDER
from gerdq_core.selection.crossfit import CrossFit

_TRIED = tuple(map(LADDER.index, (1, 0.3, 0.012, 0.06)))


@dataclass(frozen=True, eq=False)
class UniformSearch:
    """A cross-fit for each rung that was tried."""

    fits: dict[int, CrossFit]

    @staticmethod
    def run(backbone: Backbone, uploaded: CrossFit) -> "UniformSearch":
        """Cross-fit the backbone on a few uniform multipliers. The last is skipped if the uploaded weights still lead.

        The lowest is always tried. Where neighbours differ, the loss first rises as a node's own features and its
        neighbours' cancel, and falls only when the edges are all but gone.
        """
        search, edges, folds = UniformSearch({0: uploaded}), uploaded.edges[0], uploaded.folds
        for rung in _TRIED[1:]:
            if rung != _TRIED[-1] or search.losses(search.best_lowered).mean() < search.losses(0).mean():
                search.fits[rung] = CrossFit.train(backbone, edges.scaled(LADDER[rung]), folds)
        return search

    def losses(self, rung: int) -> FloatArray:
        return self.fits[rung].out_of_fold.losses

    @property
    def best_lowered(self) -> int:
        return min(list(self.fits)[1:], key=lambda rung: self.losses(rung).mean())

    def nested(self, lowered: bool) -> tuple[list[int], CrossFit]:
        """Give for each fold the rung that the other folds prefer, and the networks trained there."""
        raw, rungs = self.fits[0], list(self.fits)[lowered:]
        chosen = [
            min(rungs, key=lambda rung: self.losses(rung)[raw.out_of_fold.others(fold)].mean())
            for fold in range(len(raw.folds))
        ]
        networks = [self.fits[rung].networks[fold] for fold, rung in enumerate(chosen)]
        return chosen, CrossFit(raw.folds, networks, [self.fits[rung].edges[0] for rung in chosen])
