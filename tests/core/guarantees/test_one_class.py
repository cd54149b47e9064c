from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import hypergeom

from gerdq_core.errors import InputError
from gerdq_core.guarantees import Evidence, accepted_nodes, draw_audit, find_threshold, prediction_sets, threshold
from gerdq_core.guarantees.audit import UNANSWERED
from gerdq_core.guarantees.recall import most_positives
from tests.jobs_by_hand import unlabelled


def fraud(n, rate, separation=2.5, seed=0):
    """Exact chances of fraud for two Gaussians this far apart, and each node's class: 0 for fraud."""
    rng = np.random.default_rng(seed)
    positive = rng.random(n) < rate
    x = rng.standard_normal(n) + separation * positive
    p = expit(separation * x - separation**2 / 2 + np.log(rate / (1 - rate)))
    return unlabelled(np.c_[p, 1 - p], classes=("fraud", "ok")), 1 - positive


def audited(predictions, y, seed=0, **plan):
    audit = draw_audit(predictions, seed=seed, **plan)
    return replace(audit, y=y[audit.nodes])


def delivered(predictions, y, found):
    taken = accepted_nodes(predictions, found)
    assert taken.sum() == found.accepted
    return np.mean(taken[y == 0]) if found.recall else np.mean(y[taken] == 0)


PREDICTIONS, Y = fraud(4000, 0.1)


def test_estimates_by_hand():
    predictions = unlabelled([[p, 1 - p] for p in (0.9, 0.6, 0.8, 0.1)], np.array([0, 0, 0.5, 0]))
    # The scores are 0.9, 0.6, 0.4 and 0.1, so two nodes are expected to be of the class.
    precise = find_threshold(predictions, 0.75, class_name="c0")
    complete = find_threshold(predictions, class_name="c0", recall=0.9)
    assert (precise.threshold, precise.accepted, precise.expected_recall) == pytest.approx((0.6, 2, 0.75))
    assert (complete.threshold, complete.accepted, complete.expected_recall) == pytest.approx((0.4, 3, 0.95))
    assert not precise.certified and not complete.certified


@pytest.mark.parametrize(
    ("found", "drawn", "population"), [(0, 50, 1000), (7, 60, 400), (5, 5, 9), (3, 20, 20), (0, 0, 4)]
)
def test_the_bound_of_a_stratum_is_the_exact_one(found, drawn, population):
    possible = [k for k in range(population + 1) if hypergeom.cdf(found, population, k, drawn) > 0.05]
    assert most_positives(found, drawn, population, 0.05) == max(possible)


@pytest.mark.parametrize(
    ("asked", "plan"),
    [
        ({"precision": 0.7}, {"size": 150, "class_name": "fraud", "min_confidence": 0.1}),
        ({"precision": 0.7}, {"size": 1200}),
        ({"recall": 0.8}, {"size": 600}),
        ({"recall": 0.7}, {"size": 150, "class_name": "fraud", "min_confidence": 0.1, "size_below": 300}),
    ],
    ids=["precision above a floor", "precision, uniform", "recall, uniform", "recall in two strata"],
)
def test_a_proof_about_a_wrong_model_fails_no_more_often_than_delta(asked, plan):
    # The model triples the odds of fraud, and misses every tenth case altogether.
    p = expit(np.log(3 * PREDICTIONS.probs[:, 0] / PREDICTIONS.probs[:, 1]))
    p[np.flatnonzero(Y == 0)[::10]] = 1e-4
    wrong, audits, delta = unlabelled(np.c_[p, 1 - p], classes=("fraud", "ok")), 150, 0.2
    answers = (
        find_threshold(wrong, delta=delta, audit=audited(wrong, Y, seed, **plan), class_name="fraud", **asked)
        for seed in range(audits)
    )
    results = np.array([delivered(wrong, Y, answer) for answer in answers if answer.certified])
    (level,) = asked.values()
    assert (results < level).sum() <= delta * audits
    assert len(results) > 0.8 * audits and np.median(results) < level + 0.15


def test_missing_answers_count_against_a_recall():
    predictions = unlabelled([[p, 1 - p] for p in np.linspace(1, 0, 1000)])
    audit = draw_audit(predictions, 400)
    order = np.argsort(audit.nodes)

    def proven(positives, missing):
        y = np.ones(400, int)
        y[order[:positives]], y[order[missing]] = 0, UNANSWERED
        return find_threshold(predictions, audit=replace(audit, y=y), class_name="c0", recall=0.8).certified

    # 0.8^14 < 0.05 < 0.8^13.
    assert proven(14, []) and not proven(13, [])
    assert not proven(14, [399]) and not proven(14, [0])
    assert proven(15, [0])


def test_an_audit_of_one_class_above_a_floor_proves_nothing_else():
    audit = audited(PREDICTIONS, Y, size=300, class_name="fraud", min_confidence=0.3)
    assert (PREDICTIONS.probs[audit.nodes, 0] >= 0.3).all()
    assert find_threshold(PREDICTIONS, 0.6, audit=audit, class_name="fraud").certified
    for asked in ({"precision": 0.5}, {"precision": 0.1, "class_name": "ok"}, {"recall": 0.1, "class_name": "fraud"}):
        refusal = find_threshold(PREDICTIONS, audit=audit, **asked)
        assert (refusal.certified, refusal.audit_id, refusal.attempts) == (False, None, 0)
        assert 'It can prove only the precision of "fraud".' in refusal.reason
    assert "every node to have had a chance" in refusal.reason
    assert not prediction_sets(PREDICTIONS, audit=audit, per_class=True).certified


def test_the_newest_audit_that_can_prove_the_claim_counts():
    uniform = replace(audited(PREDICTIONS, Y, size=900), id="uniform")
    floored = replace(audited(PREDICTIONS, Y, size=100, min_confidence=0.9), id="floored")
    evidence = Evidence((uniform, floored))
    assert find_threshold(PREDICTIONS, 0.9, evidence=evidence).audit_id == "floored"
    assert find_threshold(PREDICTIONS, class_name="fraud", recall=0.8, evidence=evidence).audit_id == "uniform"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"recall": 0.9}, "name the class"),
        ({"recall": 0.9, "precision": 0.5, "class_name": "fraud"}, "no precision"),
        ({"class_name": "Fraud"}, 'its classes are "fraud", "ok"'),
    ],
)
def test_a_claim_that_makes_no_sense_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        find_threshold(PREDICTIONS, **asked)


@pytest.mark.parametrize(
    ("asked", "rate"), [({"precision": 0.6}, 0.02), ({"recall": 0.8}, 0.2), ({"recall": 0.8}, 0.004)]
)
def test_the_suggested_audit_passes_at_least_as_often_as_it_says(asked, rate):
    predictions, y = fraud(30_000, rate, 3 if rate > 0.01 else 5)
    advice = find_threshold(predictions, class_name="fraud", **asked)
    audits = (audited(predictions, y, seed, **asdict(advice.next_audit)) for seed in range(30))
    passed = [find_threshold(predictions, audit=audit, class_name="fraud", **asked).certified for audit in audits]
    assert np.mean(passed) >= advice.next_audit_chance - 0.1 >= 0.7


def test_two_strata_are_offered_for_a_very_rare_class_where_they_are_cheaper():
    predictions, _ = fraud(100_000, 0.005, 5)
    ranking, claim = threshold.Ranking.of(predictions, 0), threshold.Claim("recall", 0.8, "fraud", 0)
    uniform, _ = threshold.plan_for_recall(ranking, claim, 0.05, stratify=False)
    plan = find_threshold(predictions, class_name="fraud", recall=0.8).next_audit
    assert plan.size_below and plan.size + plan.size_below < 0.8 * uniform.size


def test_sets_cover_within_the_rare_class_too():
    covered = {False: [], True: []}
    for seed in range(100):
        audit = audited(PREDICTIONS, Y, seed, size=400)
        for per_class, shares in covered.items():
            sets = prediction_sets(PREDICTIONS, 0.9, audit, per_class=per_class)
            assert sets.certified
            shares.append([sets.members[k == Y, k].mean() for k in (0, 1)])
    assert np.mean(covered[False], axis=0)[0] < 0.85
    assert np.mean(covered[True], axis=0) == pytest.approx([0.91, 0.9], abs=0.015)


def test_a_class_with_too_few_answers_is_in_every_set():
    sets = prediction_sets(PREDICTIONS, 0.9, audited(PREDICTIONS, Y, size=25), per_class=True)
    assert sets.members[:, 0].all() and not sets.members[:, 1].all()
    assert 'in every set: "fraud"' in sets.reason
