from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.stats import binom

from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError
from gerdq_core.guarantees import Evidence, draw_audit, extend_audit, find_threshold
from gerdq_core.guarantees.audit import UNANSWERED
from tests.jobs_by_hand import with_confidence

SURE = with_confidence(np.full(5000, 0.99))


def answered(audit, right):
    return replace(audit, y=np.where(right[audit.nodes], 0, NO_LABEL))


def test_two_stages_halve_delta():
    # 0.95^72 < 0.025 < 0.95^71, where a single stage passes with 59.
    for size, certified in ((71, False), (72, True)):
        found = find_threshold(SURE, audit=answered(draw_audit(SURE, size, extend_to=[200]), np.ones(5000, bool)))
        assert (found.certified, found.can_extend) == (certified, not certified)


def test_extending_keeps_the_answers_and_their_proof():
    first = answered(draw_audit(SURE, 80, extend_to=[200]), np.ones(5000, bool))
    second = extend_audit(first)
    assert second.nodes.tolist() == draw_audit(SURE, 200).nodes.tolist()
    assert second.y.tolist() == [0] * 80 + [UNANSWERED] * 120
    assert find_threshold(SURE, audit=second).certified
    with pytest.raises(InputError, match="declared when it is drawn"):
        extend_audit(second)


def test_extending_until_it_passes_fails_no_more_often_than_delta():
    right, runs, delta = np.arange(5000) >= 505, 300, 0.2
    wrongly_proven = {"declared": 0, "undeclared": 0}
    sizes = [40, 90, 200, 450, 1000]
    for seed in range(runs):
        audit = draw_audit(SURE, sizes[0], seed=seed, extend_to=sizes[1:])
        while len(audit.reserve):
            audit = extend_audit(audit)
        audit = answered(audit, right)
        wrongly_proven["declared"] += find_threshold(SURE, 0.9, delta, audit).certified
        wrongly_proven["undeclared"] += any(
            binom.cdf((audit.y[:size] != 0).sum(), size, 0.1) <= delta for size in sizes
        )
    assert wrongly_proven["declared"] <= delta * runs < wrongly_proven["undeclared"]


def test_attempts_add_up_deleted_ones_included():
    good, small, gone = (
        replace(answered(draw_audit(SURE, size, seed=size), np.ones(5000, bool)), id=str(size)) for size in (400, 5, 9)
    )
    evidence = Evidence((good, small), (gone,))
    newest, chosen = find_threshold(SURE, evidence=evidence), find_threshold(SURE, audit=good, evidence=evidence)
    assert (newest.certified, newest.audit_id, newest.proven_by) == (False, "5", ("400",))
    assert (chosen.certified, chosen.attempts, chosen.total_delta) == (
        True,
        3,
        pytest.approx(0.05 * (1 + 1 / 4 + 1 / 9)),
    )
    assert "probability 93.19%:" in chosen.reason and chosen.measured_precision == 1


def test_the_suggested_audit_passes_as_often_as_it_says_when_the_model_is_somewhat_off():
    rng = np.random.default_rng(0)
    predictions = with_confidence(rng.beta(3, 0.6, 5000))
    advice = find_threshold(predictions, stages=2)
    assert advice.next_audit.extend_to == (2 * advice.next_audit.size,)
    passed = []
    for seed in range(200):
        right = rng.random(5000) > (1 - predictions.confidence) * rng.lognormal(-0.08, 0.4)
        audit = answered(draw_audit(predictions, seed=seed, **asdict(advice.next_audit)), right)
        passed.append(find_threshold(predictions, audit=audit).certified)
    assert np.mean(passed) == pytest.approx(advice.next_audit_chance, abs=0.06)


@pytest.mark.parametrize("design", [{"extend_to": [5]}, {"extend_to": range(11, 17)}, {"size_below": 5}])
def test_a_design_that_makes_no_sense_is_refused(design):
    with pytest.raises(InputError):
        draw_audit(SURE, 10, **design)


def test_after_an_audit_that_found_errors_among_the_surest_no_hopeless_one_is_suggested():
    predictions = with_confidence(np.linspace(1, 0.9, 5000))
    right = np.arange(5000) % 8 > 0
    assert find_threshold(predictions).next_audit_chance >= 0.8
    assert find_threshold(predictions, audit=answered(draw_audit(predictions, 200), right)).next_audit is None
