"""The default policy without its guard, whole and with one part at a time replaced."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.compute.runtime import CPU
from gerdq_core.config import GerdqSettings, JobConfig
from gerdq_core.features.arc_properties import ArcProperties
from gerdq_core.features.inputs import Inputs
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.gerdq import episodes
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.ladder import LADDER, MOVES, EdgeStates
from gerdq_core.reweighters.q_network import QNetwork
from gerdq_core.reweighters.replay import Transitions
from gerdq_core.reweighters.uniform import UniformSearch
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import Fold

SETTINGS = JobConfig.of({}).gerdq


class Regression(Agent):
    """No Q-learning: random actions, and for each a least-squares line from the state to the latest rewards."""

    def explore(self, keys: IntArray, epsilon: float) -> IntArray:
        return super().explore(keys, 1)

    def remember(self, transitions: Transitions) -> None:
        super().remember(transitions)
        batch = self._replay.sample(len(self._replay))
        states = self._states.times(batch.keys, torch.eye(self._states.width)).numpy()
        x = np.c_[states, np.ones(len(states))]
        taken = (batch.actions == action for action in range(len(MOVES)))
        lines = np.column_stack([np.linalg.lstsq(x[rows], batch.rewards[rows], rcond=1e-4)[0] for rows in taken])
        # A line is the difference of two rectified ones, so a Q network can hold it.
        both, unit = np.c_[lines, -lines], np.eye(len(MOVES))
        state = {"w1": both[:-1], "b1": both[-1], "w2": np.r_[unit, -unit], "b2": np.zeros(len(MOVES))}
        self.network = QNetwork.restore(state, CPU)

    def learn(self) -> torch.Tensor:
        return torch.zeros(())


class AccuracyReward(HeldOutEnvironment):
    """The paper's reward: the accuracy of the held-out nodes at or next to the edge."""

    def step(self, keys: IntArray, actions: IntArray) -> Transitions:
        (edge, _, fold), edges = self.states.split(keys), self.fit.edges[0]
        marks = np.zeros((edges.n_nodes, 2, len(self.fit.folds)))
        for number, (one, logits) in enumerate(zip(self.fit.folds, self.fit.out_of_fold.rows, strict=True)):
            marks[one.held_out, 0, number], marks[one.held_out, 1, number] = logits.argmax(axis=1) == one.y, 1
        near = (edges.present() @ marks.reshape(len(marks), -1)).reshape(marks.shape)
        right, count = (near[edges.low[edge], :, fold] + near[edges.high[edge], :, fold]).T
        return super().step(keys, actions)._replace(rewards=right / np.maximum(count, 1))


class TwoRungs(EdgeStates):
    """The paper's actions: a multiplier of 1, or of about a half."""

    def after(self, rungs: IntArray, actions: IntArray) -> IntArray:
        return np.clip(rungs + LADDER.index(0.55) * MOVES[actions], 0, LADDER.index(0.55))


@dataclass(frozen=True, eq=False)
class Ablations:
    """Gives multipliers [E] by the name of the variant."""

    inputs: Inputs
    gcn: Gcn
    folds: Sequence[Fold]

    def of_q_learning(self) -> dict[str, FloatArray]:
        return {
            "unguarded": self._learned(self._states),
            "discount 0": self._learned(self._states, settings=replace(SETTINGS, discount=0.0)),
            "regression": self._learned(self._states, agent=Regression),
            "one move": self._learned(self._states, settings=replace(SETTINGS, episodes=1, moves=1, steps=24)),
        }

    def of_the_paper(self) -> dict[str, FloatArray]:
        edges, topics = self.inputs.graph.edges, self.inputs.embedding * 8
        return {
            "paper's state": self._learned(EdgeStates((topics[edges.low] + topics[edges.high]) / 2)),
            "paper's reward": self._learned(self._states, environment=AccuracyReward),
            "paper's actions": self._learned(TwoRungs(self._states.properties)),
        }

    @cached_property
    def _states(self) -> EdgeStates:
        return EdgeStates(ArcProperties.fit(self.inputs.graph, self.inputs.described, self.inputs.seed, CPU).values)

    @cached_property
    def _search(self) -> UniformSearch:
        return UniformSearch.run(self.gcn, CrossFit.train(self.gcn, self.inputs.graph.edges, self.folds))

    def _learned(
        self,
        states: EdgeStates,
        environment: Callable[..., HeldOutEnvironment] = HeldOutEnvironment,
        agent: type[Agent] = Agent,
        settings: GerdqSettings = SETTINGS,
    ) -> FloatArray:
        starts, fit = self._search.nested(lowered=False)
        if isinstance(states, TwoRungs):
            starts, fit = [0] * len(starts), self._search.fits[0]
        rng = np.random.default_rng(self.inputs.seed)
        env = environment(self.gcn, self.inputs.graph.edges, states, fit, starts, settings, rng)
        list(episodes(env, [agent(states, len(MOVES), settings, rng, CPU) for _ in starts], settings))
        env.rewind()
        return env.multipliers()
