"""The episode loop of Algorithm 3 (Shi et al., CIKM 2023)."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
import torch

from gerdq_core.base.arrays import IntArray
from gerdq_core.config import GerdqSettings
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import Episode
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.replay import Transitions


class EpisodeMetrics(NamedTuple):
    """How a freshly trained backbone does on the current multipliers."""

    epochs: int
    held_out_loss: float
    lowered_share: float


class Environment(Protocol):
    """A weighted graph with a trained backbone. Agents are told apart by their position in the loop's list."""

    def sample(self, agent: int) -> IntArray:
        """The keys of the states of a batch of candidate edges; none when nothing can reward this agent."""

    def step(self, keys: IntArray, actions: IntArray) -> Transitions:
        """Reward the actions, with the backbone frozen."""

    def reweight(self, agents: Sequence[Agent]) -> None:
        """Apply the greedy policy to every edge."""

    def train_backbone(self) -> EpisodeMetrics:
        """Train afresh on the current multipliers."""


def candidate_edges(edges: Edges, labelled: IntArray, hops: int) -> IntArray:
    """The edges on some path of at most `hops` edges from a labelled node (Algorithms 1 and 2)."""
    near = edges.reach(labelled, hops - 1)
    return np.flatnonzero((near[edges.low] | near[edges.high]) & (edges.weight > 0))


def episodes(env: Environment, agents: Sequence[Agent], settings: GerdqSettings) -> Iterator[Episode]:
    """The training that scores one episode's weights is also the one that the next episode starts from."""
    shape = (settings.episodes, settings.moves, settings.steps)
    for moves in np.linspace(settings.epsilon_start, settings.epsilon_end, np.prod(shape)).reshape(shape):
        rewards, losses = [], []
        for epsilons in moves:
            for epsilon, (number, agent) in product(epsilons, enumerate(agents)):
                if not len(keys := env.sample(number)):
                    continue
                transitions = env.step(keys, agent.explore(keys, epsilon))
                agent.remember(transitions)
                rewards.append(transitions.rewards.mean())
                losses += [agent.learn() for _ in range(settings.updates_per_step)]
            env.reweight(agents)
        learning = (float(np.mean(rewards)), float(torch.stack(losses).mean())) if losses else (0.0, 0.0)
        yield Episode(*env.train_backbone(), *learning)
