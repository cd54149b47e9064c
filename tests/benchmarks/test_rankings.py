import numpy as np
import pytest
from scipy.special import softmax

from benchmarks.rankings import energy, entropy, gnnsafe, grasp, msp
from gerdq_core.data.edges import Edges

RNG = np.random.default_rng(0)
LOGITS = 2 * RNG.standard_normal((60, 3))
# The last two nodes have no edges.
EDGES = Edges.from_pairs(60, *RNG.integers(58, size=(2, 300)), RNG.uniform(0.1, 1, 300))
A = EDGES.adjacency().toarray().astype(float)
LABELLED = np.r_[0:20:2, 59]


def test_known_values():
    logits = np.log([[2.0, 2.0], [6.0, 2.0]])
    assert msp(logits) == pytest.approx([0.5, 0.25])
    assert entropy(logits) == pytest.approx([1, 0.811278])
    assert energy(logits) == pytest.approx(-np.log([4, 8]))


def test_a_shift_of_the_logits_moves_only_the_energy():
    assert energy(LOGITS + 3) == pytest.approx(energy(LOGITS) - 3)
    assert msp(LOGITS + 3) == pytest.approx(msp(LOGITS))
    assert entropy(LOGITS + 3) == pytest.approx(entropy(LOGITS))


def test_gnnsafe_is_two_lazy_steps_of_the_energy():
    walk = A + np.diag(A.sum(axis=1) == 0)
    lazy = (np.eye(60) + walk / walk.sum(axis=1, keepdims=True)) / 2
    assert gnnsafe(LOGITS, EDGES) == pytest.approx(lazy @ lazy @ energy(LOGITS), abs=1e-5)
    assert gnnsafe(np.zeros((60, 3)), EDGES) == pytest.approx(np.full(60, -np.log(3)))


def test_grasp_equals_the_clique_written_out():
    score = softmax(LOGITS, axis=1).max(axis=1)
    others = np.setdiff1d(np.arange(60), LABELLED)
    low, high = np.split(others[np.argsort(score[others])][[0, 1, 2, -3, -2, -1]], 2)
    safest = sorted(LABELLED, key=lambda node: -A[node, high].sum() / (A[node, low].sum() + 1))[:5]
    clique = np.zeros((60, 60))
    clique[np.ix_(safest, safest)] = 1
    alone = np.diag((A + clique).sum(axis=1) == 0)
    step = (A + 1.001 * clique + alone) / (A + clique + alone).sum(axis=1, keepdims=True)
    score[LABELLED] = 1
    for _ in range(8):
        score = step @ score
        score[LABELLED] = np.maximum(score[LABELLED], 1)

    found = grasp(LOGITS, EDGES, LABELLED)

    assert found == pytest.approx(-score, abs=1e-5)
    assert found[58] == pytest.approx(-softmax(LOGITS[58]).max())


@pytest.mark.parametrize("score", [gnnsafe, lambda logits, edges: grasp(logits, edges, LABELLED)])
def test_weight_zero_is_no_edge_and_half_a_weight_matters(score):
    keep = np.arange(len(EDGES)) % 3 > 0
    without = Edges.from_pairs(60, EDGES.low[keep], EDGES.high[keep], EDGES.weight[keep])
    assert score(LOGITS, EDGES.scaled(keep)) == pytest.approx(score(LOGITS, without))
    assert not np.allclose(score(LOGITS, EDGES.scaled(np.where(keep, 1, 0.5))), score(LOGITS, EDGES))
