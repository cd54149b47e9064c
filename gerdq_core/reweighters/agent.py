"""A deep Q-learning agent (Mnih et al., 2015)."""

import numpy as np
import torch

from gerdq_core.base.arrays import IntArray
from gerdq_core.compute.adam import Adam
from gerdq_core.config import GerdqSettings
from gerdq_core.reweighters.q_network import QNetwork, States
from gerdq_core.reweighters.replay import Replay, Transitions


class Agent:
    def __init__(
        self, states: States, n_actions: int, settings: GerdqSettings, rng: np.random.Generator, device: torch.device
    ) -> None:
        self._states, self._n_actions, self._settings = states, n_actions, settings
        self._rng, self._device = rng, device
        self.network = QNetwork.start(states.width, settings.hidden, n_actions, rng, device)
        self._target = self.network.copy()
        self._replay = Replay(settings.replay_size, rng)
        self._optimiser = Adam([part.requires_grad_() for part in self.network.parameters], settings.learning_rate)

    def explore(self, keys: IntArray, epsilon: float) -> IntArray:
        """Pick for each key a random action with chance `epsilon`, and otherwise the greedy one."""
        random = self._rng.integers(self._n_actions, size=len(keys))
        return np.where(self._rng.random(len(keys)) < epsilon, random, self.network.greedy(self._states, keys))

    def remember(self, transitions: Transitions) -> None:
        self._replay.add(transitions)

    def learn(self) -> torch.Tensor:
        """Take a step on (r + γ·max Q_target(s', ·) - Q(s, a))². The loss stays on the device, so nothing waits."""
        batch = self._replay.sample(self._settings.batch_size)
        actions, rewards = (torch.as_tensor(part, device=self._device) for part in (batch.actions, batch.rewards))
        td_target = rewards + self._settings.discount * self._target(self._states, batch.next_keys).amax(dim=1)
        taken = self.network(self._states, batch.keys).gather(1, actions[:, None])[:, 0]
        loss = torch.nn.functional.mse_loss(taken, td_target)
        self._optimiser.minimise(loss, self._settings.weight_decay)
        with torch.no_grad():
            for slow, fast in zip(self._target.parameters, self.network.parameters, strict=True):
                slow.lerp_(fast, self._settings.target_update)
        return loss.detach()
