"""The default environment: a move is rewarded by the drop that it brings in held-out log loss.

Each fold has its own copy of the weights, steered by its own agent. That agent is rewarded in the other folds
only, so the labels that a fold holds out can judge it.

To first order, lowering an edge drops the loss in proportion to ∂loss/∂log w, so one backward pass rewards
every candidate. Those derivatives span many orders of magnitude. Edges are therefore drawn in proportion to the
derivative's size and rewarded with its sign: the expected reward has the sign of the expected drop, and is bounded.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from scipy.special import softmax

from gerdq_core.backbones.base import Network
from gerdq_core.backbones.gcn import Gcn, GcnNetwork
from gerdq_core.backbones.gcn.gradient import log_weight_gradient
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.compute.runtime import side_by_side
from gerdq_core.config import GerdqSettings
from gerdq_core.data.edges import Edges
from gerdq_core.features.arcs import Arcs
from gerdq_core.reweighters import guard
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.environment import EpisodeMetrics, candidate_edges
from gerdq_core.reweighters.ladder import EdgeStates, Shrinkage, Walk
from gerdq_core.reweighters.replay import Transitions
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.selector import Lead

_MOVE_COST = 0.12
"""An edge stays put unless the evidence leans this far one way."""
_SETBACK = 1.5
"""An episode that raises held-out loss by this many standard errors has overfitted, as agents do on a few errors."""


class _Checkpoint(NamedTuple):
    """Where an episode left one fold, and the losses that the other folds had then."""

    others: FloatArray
    walk: Walk
    rungs: IntArray
    network: Network


class HeldOutEnvironment:
    """Rewards moves by held-out log loss. `fit` is each fold's GCN, trained with all edges on its rung in `starts`."""

    def __init__(
        self,
        gcn: Gcn,
        edges: Edges,
        states: EdgeStates,
        fit: CrossFit,
        starts: Sequence[int],
        settings: GerdqSettings,
        rng: np.random.Generator,
        arcs: Arcs | None = None,
    ) -> None:
        """`states` has a row for each of `arcs`, which by default are the edges."""
        self._arcs = arcs = Arcs.undirected(edges) if arcs is None else arcs
        self._gcn, self._edges, self.states, self._settings, self._rng = gcn, edges, states, settings, rng
        self._candidates = [arcs.on(candidate_edges(edges, fold.held_out, settings.hops)) for fold in fit.folds]
        self._signs = np.zeros((len(starts), len(arcs)), np.int8)
        self.rungs: list[IntArray] = [np.full(len(arcs), start, np.int8) for start in starts]
        self.walks = [Walk(start, ()) for start in starts]
        self.shrinkage = Shrinkage(guard.contrast(fit.out_of_fold.losses))
        self._kept: dict[int, _Checkpoint] = {}
        self._adopt(fit)

    def sample(self, agent: int) -> IntArray:
        odds = self._cumulative_odds()
        totals = np.array([cumulative[-1] if len(cumulative) else 0.0 for cumulative in odds])
        totals[agent] = 0
        if not totals.any():
            return np.empty(0, np.int64)
        keys = []
        for fold, count in enumerate(self._rng.multinomial(self._settings.edges_per_step, totals / totals.sum())):
            edge = self._candidates[fold][np.searchsorted(odds[fold], self._rng.random(count) * totals[fold])]
            keys.append(self.states.keys(edge, self.rungs[fold][edge], fold))
        return np.concatenate(keys)

    def step(self, keys: IntArray, actions: IntArray) -> Transitions:
        edge, rung, fold = self.states.split(keys)
        after = self.states.after(rung, actions)
        rewards = (after - rung) * self._signs[fold, edge] - _MOVE_COST * (actions > 0)
        return Transitions(keys, actions, rewards, self.states.keys(edge, after, fold))

    def reweight(self, agents: Sequence[Agent]) -> None:
        self.walks = [
            Walk(walk.start, (*walk.networks, agent.network.copy()))
            for agent, walk in zip(agents, self.walks, strict=True)
        ]
        self.rungs = side_by_side(lambda k: self.states.move(agents[k].network, self.rungs[k]), range(len(agents)))
        self._weigh(self.fit.networks)

    def train_backbone(self) -> EpisodeMetrics:
        self._adopt(CrossFit.train_apart(self._gcn, self.fit.edges, self.fit.folds))
        held_out, lowered = self.fit.out_of_fold, float((self.multipliers() < 1).mean())
        for fold, reached in enumerate(zip(self.walks, self.rungs, self.fit.networks, strict=True)):
            others = held_out.losses[held_out.others(fold)]
            if fold not in self._kept or not Lead.of(self._kept[fold].others, others).exceeds(_SETBACK):
                self._kept[fold] = _Checkpoint(others, *reached)
        return EpisodeMetrics(self.fit.networks[0].epochs, float(held_out.losses.mean()), lowered)

    def multipliers(self) -> FloatArray:
        """Compute [A] the mean of the folds' multipliers."""
        return self.shrinkage.multipliers([walk.start for walk in self.walks], self.rungs)

    def rewind(self) -> None:
        """Put each fold back at the last episode that was no setback in the others."""
        kept = self._kept.values()
        self.walks, self.rungs = [each.walk for each in kept], [each.rungs for each in kept]
        self._weigh([each.network for each in kept])

    def _weigh(self, networks: Sequence[Network]) -> None:
        folds = self.fit.folds
        del self.fit  # Its weights are freed before the next are made.
        each = (self.shrinkage.multipliers([w.start], [rungs]) for w, rungs in zip(self.walks, self.rungs, strict=True))
        self._adopt(CrossFit(folds, networks, [self._edges.scaled(self._arcs.multiplier(one)) for one in each]))

    def _adopt(self, fit: CrossFit) -> None:
        self.fit = fit
        self._odds: list[FloatArray] = []

    def _cumulative_odds(self) -> list[FloatArray]:
        """Accumulate each fold's odds of drawing its candidates, when first needed after a change."""
        fit = self.fit
        for number in range(len(self._odds), len(fit.folds)):
            fold, candidates = fit.folds[number], self._candidates[number]
            d_logits = softmax(fit.out_of_fold.rows[number] / fit.out_of_fold.temperature, axis=1)
            d_logits[np.arange(len(fold.y)), fold.y] -= 1
            network = cast(GcnNetwork, fit.networks[number])
            by_edge = log_weight_gradient(network, fit.edges[number], fold.held_out, d_logits)
            gradient = by_edge[self._arcs.edge[candidates]] * self._arcs.shares(fit.edges[number], candidates)
            self._signs[number, candidates] = np.sign(gradient)
            self._odds.append(np.cumsum(np.abs(gradient), dtype=np.float64))
        return self._odds
