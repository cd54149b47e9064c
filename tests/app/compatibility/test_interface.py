import argparse
import json

import pytest

from tests.app.compatibility import interface


def test_no_change_breaks_a_user_of_the_released_commands_and_functions():
    assert interface.breaks(json.loads(interface.SNAPSHOT.read_text()), interface.current()) == []


@pytest.mark.parametrize(
    ("changed", "breaking"),
    [
        (lambda data, seed=0, *, device="auto": None, False),
        (lambda data, seed=0, verbose=False, *, device="auto", extra=1: None, False),
        (lambda data=None, seed=0, device="auto": None, False),
        (lambda data, *, device="auto": None, True),
        (lambda graph, seed=0, *, device="auto": None, True),
        (lambda data, verbose=False, seed=0, *, device="auto": None, True),
        (lambda data, *, seed=0, device="auto": None, True),
        (lambda data, seed=1, *, device="auto": None, True),
        (lambda data, seed=0, *, device: None, True),
        (lambda data, seed=0, *, device="auto", extra: None, True),
    ],
)
def test_a_function_may_grow_but_not_change(changed, breaking):
    released = dict(interface.function("f", lambda data, seed=0, *, device="auto": None))

    assert bool(interface.breaks(released, dict(interface.function("f", changed)))) == breaking


@pytest.mark.parametrize(
    ("flags", "breaking"),
    [
        ({"--kind": {"choices": ["a", "b", "c"]}, "--name": {}, "--new": {}}, False),
        ({"--kind": {}, "--name": {}}, False),
        ({"--kind": {"choices": ["a"]}, "--name": {}}, True),
        ({"--kind": {"choices": ["a", "b"]}}, True),
        ({"--kind": {}, "--name": {"choices": ["x"]}}, True),
        ({"--kind": {}, "--name": {"action": "store_true"}}, True),
        ({"--kind": {}, "--name": {}, "--new": {"required": True}}, True),
        ({"--kind": {}, "--name": {}, "file": {}}, True),
    ],
)
def test_a_command_may_grow_but_not_change(flags, breaking):
    def table(declared):
        parser = argparse.ArgumentParser()
        for flag, how in declared.items():
            parser.add_argument(flag, **how)
        return dict(interface.commands(parser))

    assert bool(interface.breaks(table({"--kind": {"choices": ["a", "b"]}, "--name": {}}), table(flags))) == breaking
