import math

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from gerdq_core.backbones.neural.blocks import Blocks
from gerdq_core.backbones.oodgat import OodGatRecipe, attend_to_similar, regulariser
from tests.methods import CPU, path


def attention_of_the_middle(scores, weights):
    """On a path of three nodes: the middle one's attention to the first, itself and the last."""
    (block,) = Blocks(path(3, np.array(weights)), None, 1, CPU).blocks
    return attend_to_similar(block, torch.tensor([scores]))[0, block.row == 1].tolist()


def test_a_like_neighbour_draws_e_times_the_attention_of_an_unlike_one():
    like, own, unlike = attention_of_the_middle([-20.0, -20, 20], [1, 1])

    assert (like / unlike, like / own) == pytest.approx((math.e, 1))


def test_with_equal_scores_attention_follows_the_weights():
    assert attention_of_the_middle([0.0, 0, 0], [0.2, 0.8]) == pytest.approx([0.1, 0.5, 0.4])


@pytest.mark.parametrize("margin", [0.6, 1])
def test_the_regulariser_follows_its_formula(margin):
    rng = np.random.default_rng(0)
    logits, (r1, r2) = rng.standard_normal((20, 3)), rng.standard_normal((2, 20))
    p = softmax(logits, axis=1)
    entropy = -(p * np.log(p)).sum(1)
    u = expit((entropy - entropy.mean()) / entropy.std(ddof=1))
    outlying = expit((r1 + r2) / 2) >= margin

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    flatness = -np.log(p[outlying]).mean() if outlying.any() else 0
    expected = -(cosine(expit(r1), u) + cosine(expit(r2), u)) + 0.05 * flatness - 0.005 * cosine(r1, r2)

    assert regulariser(*map(torch.tensor, (logits, r1, r2)), OodGatRecipe(margin=margin)) == pytest.approx(expected)
