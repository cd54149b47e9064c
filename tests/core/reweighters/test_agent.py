import numpy as np
import pytest
import torch

from gerdq_core.config import GerdqSettings
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.environment import EpisodeMetrics
from gerdq_core.reweighters.gerdq import episodes
from gerdq_core.reweighters.replay import Replay, Transitions

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


class Table:
    def __init__(self, rows):
        self.rows, self.width = torch.tensor(rows, dtype=torch.float32), rows.shape[1]

    def times(self, keys, weight):
        return self.rows[keys].to(weight.device) @ weight


class Toy:
    """An environment with a given rule for rewards and next states."""

    def __init__(self, count, rule):
        self.count, self.rule, self.rng = count, rule, np.random.default_rng(0)

    def sample(self, agent):
        return self.rng.integers(self.count, size=32)

    def step(self, keys, actions):
        return Transitions(keys, actions, *self.rule(keys, actions))

    def reweight(self, agents):
        pass

    def train_backbone(self):
        return EpisodeMetrics(0, 0.0, 0.0)


@pytest.mark.parametrize("device", DEVICES)
def test_with_the_papers_settings_the_agent_learns_the_right_action_for_unseen_states(device):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1000, 4))
    right = (rows[:, 0] * rows[:, 1] > 0).astype(int)
    env = Toy(500, lambda keys, actions: ((actions == right[keys]).astype(float), rng.integers(500, size=32)))
    settings, states, unseen = GerdqSettings(episodes=20), Table(rows), np.arange(500, 1000)
    agent = Agent(states, 2, settings, rng, torch.device(device))
    before = (agent.network.greedy(states, unseen) == right[unseen]).mean()

    history = list(episodes(env, [agent], settings))

    assert before < 0.65
    assert (agent.network.greedy(states, unseen) == right[unseen]).mean() > 0.9
    assert history[-1].mean_reward > history[0].mean_reward + 0.25


def test_the_agent_passes_up_a_small_reward_for_a_later_large_one():
    # Action 0 pays 0.1 and stays in state 0 or 1; action 1 moves on for nothing. State 2 pays 1 for ever.
    def rule(keys, actions):
        return np.where(keys == 2, 1, 0.1 * (actions == 0)), np.minimum(keys + actions, 2)

    settings, states = (
        GerdqSettings(episodes=15, discount=0.5, learning_rate=0.005, target_update=0.1),
        Table(np.eye(3)),
    )
    agent = Agent(states, 2, settings, np.random.default_rng(0), torch.device("cpu"))

    list(episodes(Toy(3, rule), [agent], settings))

    # V(2) = 1 / (1 - 0.5) = 2, V(1) = 1 and V(0) = 0.5; staying is worth 0.1 + V / 2.
    np.testing.assert_allclose(agent.network(states, np.arange(3)).detach(), [[0.35, 0.5], [0.6, 1], [2, 2]], atol=0.03)


def test_the_replay_buffer_keeps_the_newest():
    replay = Replay(5, np.random.default_rng(0))
    for keys in (np.arange(3), np.arange(3, 10), np.arange(10, 12)):
        replay.add(Transitions(keys, keys % 2, keys / 2, keys + 1))

    drawn = replay.sample(200)

    assert set(drawn.keys) == {7, 8, 9, 10, 11}
    assert (drawn.next_keys == drawn.keys + 1).all()
    assert (drawn.rewards == drawn.keys / 2).all()
