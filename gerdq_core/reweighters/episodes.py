"""The episode loop of Algorithm 3 (Shi et al., CIKM 2023)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch

from gerdq_core.arrays import IntArray
from gerdq_core.config import GerdqSettings
from gerdq_core.findings import Episode
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.replay import Transitions


class Standing(NamedTuple):
    """How a freshly trained backbone does on the current multipliers."""

    epochs: int
    held_out_loss: float
    lowered_share: float


class Environment(Protocol):
    """A weighted graph with a trained backbone. Agents are told apart by their position in the loop's list."""

    def sample(self, agent: int) -> IntArray:
        """The keys of the states of a batch of candidate edges."""

    def step(self, agent: int, keys: IntArray, actions: IntArray) -> Transitions:
        """Reward the actions, with the backbone frozen."""

    def reweight(self, agents: Sequence[Agent]) -> None:
        """Apply the greedy policy to every edge."""

    def train_backbone(self) -> Standing:
        """Train afresh on the current multipliers."""


def episodes(env: Environment, agents: Sequence[Agent], settings: GerdqSettings) -> Iterator[Episode]:
    """The training that scores one episode's weights is also the one that the next episode starts from."""
    epsilons = np.linspace(settings.epsilon_start, settings.epsilon_end, settings.episodes * settings.steps)
    for epsilons_of_episode in epsilons.reshape(settings.episodes, settings.steps):
        rewards, losses = [], []
        for epsilon in epsilons_of_episode:
            for number, agent in enumerate(agents):
                keys = env.sample(number)
                transitions = env.step(number, keys, agent.explore(keys, epsilon))
                agent.remember(transitions)
                rewards.append(transitions.rewards.mean())
                losses += [agent.learn() for _ in range(settings.updates_per_step)]
        env.reweight(agents)
        yield Episode(*env.train_backbone(), float(np.mean(rewards)), float(torch.stack(losses).mean()))
