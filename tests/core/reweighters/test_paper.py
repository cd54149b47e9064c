import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gerdq_core.backbones.base import make_split
from gerdq_core.config import GerdqSettings
from gerdq_core.data.edges import Edges
from gerdq_core.reweighters.environment import candidate_edges
from gerdq_core.reweighters.paper import MeanFeatures, PaperEnvironment

PATH = Edges.from_pairs(8, np.arange(7), np.arange(1, 8))
X = np.random.default_rng(0).random((8, 5), np.float32)


class AlwaysClassZero:
    def logits(self, edges, nodes):
        self.weights = edges.weight
        return np.tile([1.0, 0.0], (len(nodes), 1))


@pytest.mark.parametrize(("hops", "expected"), [(1, [2, 3]), (2, [1, 2, 3, 4])])
def test_candidates_lie_within_the_hops_of_a_labelled_node(hops, expected):
    assert candidate_edges(PATH, np.array([3]), hops).tolist() == expected


@pytest.mark.parametrize("x", [X, sp.csr_array(X)])
def test_the_state_is_the_mean_of_the_endpoints_features(x):
    states = MeanFeatures(x, PATH).times(np.array([6, 0, 0]), torch.eye(5))

    np.testing.assert_allclose(states, [(X[6] + X[7]) / 2, (X[0] + X[1]) / 2, (X[0] + X[1]) / 2], rtol=1e-6)


def test_the_reward_is_the_accuracy_of_labelled_nodes_at_or_next_to_the_edge():
    split = make_split(np.array([0, 1, 1, 0, 0, 0, 0, 0]), np.array([0, 1]), 0, val=np.array([2, 3]))
    network = AlwaysClassZero()
    env = PaperEnvironment(None, network, MeanFeatures(X, PATH), split, GerdqSettings(), np.random.default_rng(0))

    transitions = env.step(np.array([0, 1, 3, 4, 6]), np.array([0, 1, 0, 1, 1]))

    # The nodes near those edges: {0, 1, 2}, {0, 1, 2, 3}, {2, 3}, {3} and none. Nodes 0 and 3 are right.
    np.testing.assert_allclose(transitions.rewards, [1 / 3, 1 / 2, 1 / 2, 1, 0])
    assert network.weights.tolist() == [0.5, 1, 1, 0.5, 1, 1, 1]
