import numpy as np
import pytest

from gerdq_core.reweighters import guard

UPLOADED = np.full(400, 2.0)


def ahead(errors, noise=(1, -1, 1, -1)):
    """Losses that lead `UPLOADED` by this many standard errors, which over 400 nodes and noise of ±1 are 0.05."""
    return 2 + np.tile(noise, 100) - 0.05 * errors


@pytest.mark.parametrize(
    ("learned", "uniform", "choice"),
    [
        (0.4, 1.9, "none"),
        (-3, -3, "none"),
        (0.6, 1.9, "learned"),
        (0, 3, "uniform"),
        (3, 0, "learned"),
        # The two differ with a standard error of √2 of those.
        (3, 5.7, "learned"),
        (3, 5.9, "uniform"),
    ],
)
def test_one_multiplier_needs_more_evidence_than_the_weakened_policy(learned, uniform, choice):
    losses = {"none": UPLOADED, "learned": ahead(learned), "uniform": ahead(uniform, (1, 1, -1, -1))}

    assert guard.SELECTOR.choose(losses) == choice


@pytest.mark.parametrize(("lead", "strength"), [(-2, 0.4), (1, 0.4), (2, 0.7), (2.5, 0.85), (3.1, 1), (40, 1)])
def test_the_strength_rises_with_the_lead(lead, strength):
    assert guard.strength(ahead(lead), UPLOADED) == pytest.approx(strength, abs=0.002)


@pytest.mark.parametrize(("loss", "contrast"), [(0.01, 0.5), (0.05, 0.5), (0.1, 0.75), (0.15, 1), (2, 1)])
def test_few_errors_allow_little_contrast(loss, contrast):
    assert guard.contrast(np.full(400, loss)) == pytest.approx(contrast)


@pytest.mark.parametrize("losses", [UPLOADED, UPLOADED[:1]])
def test_no_difference_or_a_single_label_gives_the_least_strength(losses):
    assert guard.strength(losses, losses) == 0.4


@pytest.mark.parametrize(
    ("learned", "uniform", "power", "said", "unsaid"),
    [
        (1.5, 0, 0.55, ["could be chance", "55% of its strength"], ["Use the"]),
        (5, 4, 1, ["not clearly more than one multiplier"], ["Use the", "chance", "strength"]),
        (9, 1, 1, ["Use the", "log loss 1.550, against 2.000", "1.950"], ["chance", "not clearly"]),
    ],
)
def test_the_verdict_claims_only_what_is_clear(learned, uniform, power, said, unsaid):
    text = guard.verdict("learned", UPLOADED, ahead(uniform, (1, 1, -1, -1)), ahead(learned), 0.3, power)

    assert [part for part in said + unsaid if part in text] == said
