from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError
from gerdq_core.guarantees import draw_audit, find_threshold
from gerdq_core.guarantees.audit import UNANSWERED
from gerdq_core.guarantees.binomial import fewest_labels
from tests.jobs_by_hand import with_confidence

SURE = with_confidence(np.linspace(0.98, 1, 2000))


def audited(predictions, right, size, floor=0.0, seed=0):
    audit = draw_audit(predictions, size, floor, seed)
    return replace(audit, y=np.where(right[audit.nodes], 0, NO_LABEL))


def all_right(size):
    return audited(SURE, np.ones(2000, bool), size)


def test_labels_needed_for_each_number_of_errors():
    assert [fewest_labels(0.95, 0.05, errors) for errors in range(5)] == [59, 93, 124, 153, 181]


@pytest.mark.parametrize("errors", [0, 1, 30, 5000])
@pytest.mark.parametrize(("precision", "delta"), [(0.5, 0.25), (0.9, 0.01), (0.999, 1e-6), (0.01, 0.9)])
def test_labels_needed_is_the_first_count_that_passes(errors, precision, delta):
    n = fewest_labels(precision, delta, errors)
    assert binom.cdf(errors, n, 1 - precision) <= delta < binom.cdf(errors, n - 1, 1 - precision)


def test_59_right_labels_certify_and_58_do_not():
    proven = find_threshold(SURE, audit=all_right(59))
    assert (proven.certified, proven.threshold, proven.coverage, proven.labels_needed) == (True, 0.98, 1, 0)
    assert proven.precision_lower_bound == pytest.approx(0.05 ** (1 / 59))
    assert not find_threshold(SURE, audit=all_right(58)).certified


def test_five_labels_are_told_how_many_more_and_from_where():
    refusal = find_threshold(SURE, audit=all_right(5))
    assert (refusal.certified, refusal.labels_needed, refusal.precision_lower_bound) == (False, 86, None)
    # The next audit may take a risk of 0.05 / 4, and 0.95 ** 86 is the first power below that.
    assert "at least 86 labels, 81 more" in refusal.reason
    assert f"audit of {refusal.next_audit.size} nodes from all unlabelled nodes" in refusal.reason


def test_a_missing_answer_is_an_error():
    audit = all_right(59)
    audit.y[7] = UNANSWERED
    refusal = find_threshold(SURE, audit=audit)
    assert (refusal.certified, refusal.labels_needed) == (False, 93)
    assert "answer every node" in refusal.reason


def test_the_estimate_keeps_ties_together_and_leaves_out_used_labels():
    predictions = with_confidence([1, 1, 0.875, 0.875, 0.5, 1])
    predictions = replace(predictions, label_used=np.arange(6) == 5)
    # One of the tied nodes would give 0.958, but both give 0.9375.
    strict, loose = find_threshold(predictions, 0.95), find_threshold(predictions, 0.9)
    assert (strict.threshold, strict.coverage, strict.expected_precision, strict.certified) == (1, 0.4, 1, False)
    assert (loose.threshold, loose.accepted, loose.expected_precision) == (0.875, 4, 0.9375)
    assert "only 5 unlabelled nodes" in strict.reason


def test_no_threshold_when_no_node_is_sure_enough():
    answer = find_threshold(with_confidence(np.full(500, 0.7)))
    assert (answer.threshold, answer.coverage, answer.next_audit) == (None, 0, None)
    assert "lower precision" in answer.reason


def test_an_audit_proves_nothing_below_its_own_floor():
    answer = find_threshold(SURE, audit=audited(SURE, np.ones(2000, bool), 300, floor=0.99))
    assert answer.certified
    assert answer.threshold >= 0.99
    assert answer.accepted == (SURE.confidence >= 0.99).sum()


def test_a_failure_at_the_strict_end_is_final():
    # The most confident 2% are wrong. All nodes together would pass, but the sequence never gets there.
    refusal = find_threshold(SURE, audit=audited(SURE, np.arange(2000) < 1960, 1999))
    assert not refusal.certified
    assert "Only 80.0% of those answered were right" in refusal.reason


def test_an_audit_of_every_node_gives_the_precision_exactly():
    # One node in twenty is wrong among the first 100, and every node after them. No sample could prove 95%.
    predictions, right = with_confidence(np.linspace(1, 0.9, 200)), (np.arange(200) % 20 > 0) & (np.arange(200) < 100)
    answer = find_threshold(predictions, audit=audited(predictions, right, 200))
    assert (answer.certified, answer.accepted, answer.precision_lower_bound) == (True, 100, 0.95)
    assert not find_threshold(predictions, audit=audited(predictions, right, 199)).certified
    few = with_confidence(np.ones(58))
    assert not find_threshold(few, audit=audited(few, np.ones(58, bool), 58)).certified


@pytest.mark.parametrize("options", [{"precision": 95}, {"precision": 1}, {"delta": 0}, {"delta": np.nan}])
def test_shares_are_checked(options):
    with pytest.raises(InputError, match=r"such as 0\.9 for 90%"):
        find_threshold(SURE, **options)


@pytest.mark.parametrize(
    ("accuracy", "digits", "floor", "fewest_certified"),
    [
        pytest.param(lambda c: c, 9, 0, 0.9, id="calibrated"),
        pytest.param(lambda c: c**2, 9, 0.8, 0.8, id="overconfident, above a floor"),
        pytest.param(lambda c: c, 1, 0, 0.9, id="ties"),
        pytest.param(lambda c: 0.893 + 0 * c, 9, 0, 0, id="just short everywhere"),
    ],
)
def test_certified_thresholds_miss_no_more_often_than_delta(accuracy, digits, floor, fewest_certified):
    rng, audits, delta = np.random.default_rng(0), 400, 0.1
    confidence = np.sort(rng.beta(3, 0.6, 5000).round(digits))[::-1]
    # Errors are spread evenly at the given rate, so that the graph's own precision is the designed one.
    right = np.diff(np.floor(np.cumsum(1 - accuracy(confidence)) + 0.999), prepend=0) == 0
    predictions = with_confidence(confidence)
    answers = [
        find_threshold(predictions, 0.9, delta, audited(predictions, right, 250, floor, k)) for k in range(audits)
    ]
    proven = [answer for answer in answers if answer.certified]
    misses = sum(right[predictions.confidence >= one.threshold].mean() < one.precision_lower_bound for one in proven)
    assert misses <= delta * audits
    assert len(proven) >= fewest_certified * audits
    assert all(answer.precision_lower_bound >= 0.9 for answer in proven)


@pytest.mark.parametrize("shape", [(3, 0.6), (1, 0.5), (60, 0.3)])
def test_the_suggested_audit_usually_succeeds(shape):
    rng = np.random.default_rng(0)
    predictions = with_confidence(rng.beta(*shape, 4000))
    plan = find_threshold(predictions).next_audit
    audits = (
        audited(predictions, rng.random(4000) < predictions.confidence, plan.size, plan.min_confidence, seed)
        for seed in range(100)
    )
    assert plan.size < 600
    assert sum(find_threshold(predictions, audit=audit).certified for audit in audits) >= 72


@pytest.mark.parametrize("precision", [1e-6, 0.5, 0.999999])
@pytest.mark.parametrize("delta", [1e-6, 0.999999])
@pytest.mark.parametrize("size", [1, 2000])
def test_an_audit_without_a_right_answer_proves_nothing_at_any_level(precision, delta, size):
    refusal = find_threshold(SURE, precision, delta, audited(SURE, np.zeros(2000, bool), size))
    assert not refusal.certified
    assert refusal.labels_needed >= 2


def test_a_suggested_floor_never_lies_above_every_node():
    for hundredths in range(51, 100):
        top = np.nextafter(hundredths / 100, 0)
        plan = find_threshold(with_confidence([top] * 500 + [0] * 2000), 0.22).next_audit
        assert 0 < plan.min_confidence <= top


def test_sure_nodes_do_not_carry_hopeless_ones_in():
    confidence = np.r_[np.full(950, 0.999), np.linspace(0.01, 0.001, 50)]
    predictions = with_confidence(confidence)

    for audit in (None, audited(predictions, confidence > 0.5, 400)):
        found = find_threshold(predictions, 0.9, audit=audit)

        assert (found.certified, found.accepted) == (audit is not None, 950)
