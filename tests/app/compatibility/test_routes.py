import json
from copy import deepcopy

import pytest

from tests.app.compatibility import routes

SEED = "POST /jobs/gerdq takes application/json seed"
STATE = "GET /jobs/{job_id} gives 200 application/json state"


@pytest.fixture(scope="module")
def released():
    return json.loads(routes.SNAPSHOT.read_text())


def test_no_change_breaks_a_caller_of_the_released_routes(released):
    assert routes.breaks(released, routes.current()) == []


@pytest.mark.parametrize(
    ("place", "entry", "breaking"),
    [
        ("GET /health", None, True),
        (SEED, None, True),
        (SEED, {"types": ["string"]}, True),
        (SEED, {"types": ["integer"], "minimum": 1}, True),
        (SEED, {"types": ["integer"], "required": True}, True),
        (SEED, {"types": ["integer", "null"], "minimum": -1}, False),
        (f"{SEED}s", {"required": True}, True),
        (f"{SEED}s", {"types": ["array"]}, False),
        ("GET /jobs takes owner", {"required": True}, True),
        ("POST /jobs/gerdq takes application/json preset", {"types": ["string"], "enum": ["default"]}, True),
        (STATE, None, True),
        (STATE, {"types": ["null", "string"]}, True),
        (f"{STATE}s", {"types": ["array"]}, False),
        ("GET /new takes id", {"required": True}, False),
    ],
)
def test_the_snapshot_fails_only_on_a_breaking_change(released, place, entry, breaking):
    changed = deepcopy(released) | {place: entry}
    if entry is None:
        del changed[place]

    assert bool(routes.breaks(released, changed)) == breaking
