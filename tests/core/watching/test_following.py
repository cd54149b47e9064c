"""Alerts and the correction, on simulated days."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, logit

from gerdq_core.base.times import DAY
from gerdq_core.watching import cohorts
from gerdq_core.watching.alerts import find_gaps
from gerdq_core.watching.correction import follow
from gerdq_core.watching.digest import Digest
from gerdq_core.watching.entries import Entries, Forecast, hashes_of
from gerdq_core.watching.tally import EVERYONE, tally, total

CLASSES, SEGMENTS = ("bad", "good"), [("country", "de"), ("country", "se")]


def days(count, shift=lambda day, country: 0, heard=lambda is_bad: True, size=300):
    """The true log odds of `bad` are the stated ones plus `shift`."""
    rng = np.random.default_rng(0)
    for day in range(count):
        stated, country = rng.beta(2, 6, size), rng.choice(["de", "se"], size, p=[0.8, 0.2])
        is_bad, probs = rng.random(size) < expit(logit(stated) + shift(day, country)), np.c_[stated, 1 - stated]
        forecast, ids = Forecast(probs, np.zeros(size), probs.argmax(axis=1)), [f"{day}-{k}" for k in range(size)]
        outcome = pa.array(np.where(is_bad, "bad", "good"), mask=~np.broadcast_to(heard(is_bad), size))
        entries = Entries.of(CLASSES, ids, day * DAY, forecast, forecast, {"country": country})
        yield entries.with_columns(outcome=outcome, known_at=np.full(size, (day + 7) * DAY))


def alerts(served):
    tallies = (
        total([tally(each, "bad", by) for by in (False, True)], CLASSES, [EVERYONE, *SEGMENTS]) for each in served
    )
    return find_gaps(enumerate(tallies), CLASSES, SEGMENTS, 1, "bad")


def correction(served):
    served = list(served)
    digests = (Digest.of(each, hashes_of(each.table["id"]), "bad") for each in served)
    counted = cohorts.count([cohorts.Cohort(day, "model", day, False, each) for day, each in enumerate(digests)])
    return follow(counted, lambda cohort: served[cohort.key])


def test_a_steady_model_raises_no_alert_nor_does_a_trifling_gap_in_many_rows():
    assert alerts(days(120)) == alerts(days(20, lambda day, country: 0.08, size=20_000)) == []


def test_doubled_odds_raise_an_alert_within_a_week():
    (alert,) = alerts(days(47, lambda day, country: np.log(2) * (day >= 40)))
    assert (alert.segment, alert.class_name) == (None, "bad") and alert.observed > alert.expected


def test_an_alert_names_the_segment_that_is_off():
    assert [each.segment for each in alerts(days(20, lambda day, country: 0.8 * (country == "se")))] == [
        {"country": "se"}
    ]


def test_the_correction_finds_the_true_shift():
    found = correction(days(30, lambda day, country: 0.7))
    assert found.offsets["bad"] - found.offsets["good"] == pytest.approx(0.7, abs=0.15)
    assert found.slope == pytest.approx(1, abs=0.12)


def test_outcomes_of_one_class_alone_correct_nothing():
    assert correction(days(30, heard=lambda is_bad: is_bad)) is None
