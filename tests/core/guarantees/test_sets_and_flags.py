from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import false_discovery_control

from gerdq_core.data.edges import Edges
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.guarantees import draw_audit, flag_unknown, prediction_sets
from gerdq_core.guarantees.audit import UNANSWERED
from gerdq_core.guarantees.sets import conformal_quantile
from gerdq_core.guarantees.unknown import conformal_p_values
from tests.jobs_by_hand import draw_classes, unlabelled, with_confidence

RNG = np.random.default_rng(0)
N = 600
PROBS = RNG.dirichlet(np.full(4, 0.5), N)
TRUE = draw_classes(PROBS, RNG)
WRONG = unlabelled(PROBS**4 / (PROBS**4).sum(axis=1, keepdims=True))
EDGES = Edges.from_pairs(N, *RNG.integers(N, size=(2, 900)))


def audit_of(predictions, y, size, seed=0, floor=0.0):
    audit = draw_audit(predictions, size, floor, seed)
    return replace(audit, y=y[audit.nodes])


def test_quantile_has_the_finite_sample_correction():
    assert conformal_quantile(np.arange(1.0, 21), 0.9) == 19
    assert conformal_quantile(np.arange(1.0, 10), 0.9) == 9
    assert conformal_quantile(np.arange(1.0, 9), 0.9) == np.inf


@pytest.mark.parametrize(("n", "rank", "edges"), [(20, 19, None), (20, 19, EDGES), (100, 91, None)])
def test_mean_coverage_is_rank_over_n_plus_one_even_for_a_bad_model(n, rank, edges):
    covered = []
    for seed in range(300):
        audit = audit_of(WRONG, TRUE, n, seed)
        sets = prediction_sets(WRONG, 0.9, audit, edges)
        assert sets.certified
        covered.append(np.delete(sets.members[np.arange(N), TRUE], audit.nodes).mean())
    assert np.mean(covered) == pytest.approx(rank / (n + 1), abs=0.01)


def test_no_mixing_is_plain_aps():
    audit = audit_of(WRONG, TRUE, 100)
    plain, unmixed, mixed = (
        prediction_sets(WRONG, 0.9, audit, edges, mix).members for edges, mix in [(None, 0.6), (EDGES, 0), (EDGES, 0.6)]
    )
    assert (plain == unmixed).all() and (plain != mixed).any()
    assert (np.diff(np.take_along_axis(plain, np.argsort(-PROBS), 1).astype(int)) <= 0).all()


@pytest.mark.parametrize(
    "audit",
    [None, audit_of(WRONG, TRUE, 8), audit_of(WRONG, TRUE, 99, floor=0.5), audit_of(WRONG, np.full(N, UNANSWERED), 99)],
)
def test_sets_fall_back_on_held_out_labels_uncertified(audit):
    held = np.arange(N) < 299
    sets = prediction_sets(replace(WRONG, held_out=held, given=np.where(held, TRUE, NO_LABEL)), 0.9, audit, EDGES)
    assert not sets.certified
    assert sets.members[held, TRUE[held]].sum() == 270
    assert "at least 9 nodes" in sets.reason


def test_without_any_label_the_probabilities_set_the_size():
    assert prediction_sets(unlabelled(PROBS), 0.8).members[np.arange(N), TRUE].mean() == pytest.approx(0.8, abs=0.04)


def test_p_values_count_ties_against_the_node():
    assert conformal_p_values(np.array([0, 2, 2.5, 9]), np.array([1.0, 2, 3])).tolist() == [1, 0.75, 0.5, 0.25]


def test_flags_are_benjamini_hochberg_and_keep_their_rate():
    rng = np.random.default_rng(1)
    y = np.where(rng.random(2000) < 0.3, NO_LABEL, 0)
    # This model overstates p_unknown, so its own estimate would flag too many.
    predictions = with_confidence(1 - expit(rng.normal(size=2000) + 2.5 * (y == NO_LABEL) + 1))
    assert np.mean(y[flag_unknown(predictions).nodes] == 0) > 0.3
    rates, caught = [], []
    for seed in range(200):
        audit = audit_of(predictions, y, 200, seed)
        flags = flag_unknown(predictions, 0.1, audit)
        rates.append((y[flags.nodes] == 0).sum() / max(1, len(flags.nodes)))
        caught.append(len(flags.nodes))
    assert flags.certified and np.mean(rates) <= 0.1 and np.mean(caught) > 200

    others, known = np.setdiff1d(np.arange(2000), audit.nodes), predictions.p_unknown[audit.nodes[audit.y == 0]]
    p_values = (1 + (known >= predictions.p_unknown[others, None]).sum(axis=1)) / (len(known) + 1)
    assert sorted(flags.nodes) == others[false_discovery_control(p_values) <= 0.1].tolist()


def test_no_flags_come_with_the_smallest_group():
    predictions = with_confidence(np.linspace(0, 1, 1019))
    flags = flag_unknown(predictions, 0.1, audit_of(predictions, np.zeros(1019, int), 19))
    assert len(flags.nodes) == 0
    assert "groups of at least 500" in flags.reason
