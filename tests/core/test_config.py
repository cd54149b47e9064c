import json

import pytest

from gerdq_core.config import JobConfig
from gerdq_core.errors import InputError


def test_fields_override_the_preset_and_leave_the_rest():
    config = JobConfig.of({"preset": "reference", "training": {"hidden": 8}, "calibrator": "ets"})

    assert (config.gerdq.episodes, config.gerdq.discount, config.open_world) == (30, 0.95, False)
    assert (config.training.hidden, config.training.epochs, config.training.features) == (8, 400, "row_sum")
    assert config.calibrator == "ets"


def test_other_backbones_keep_their_own_schedule():
    assert JobConfig.of({"backbone": "hyperu"}).training.epochs is None


def test_settings_survive_json():
    config = JobConfig.of({"preset": "paper", "unknown_classes": ["x"], "gerdq": {"low_weight": 1}})

    assert JobConfig.of(json.loads(json.dumps(config.to_dict()))) == config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sede": 1}, "no setting 'sede'"),
        ({"gerdq": {"episode": 1}}, "no setting 'episode'"),
        ({"gerdq": 3}, "must be a mapping"),
        ({"preset": "best"}, "one of default, paper, reference"),
        ({"gerdq": {"low_weight": 0}}, "above 0"),
        ({"training": {"dropout": float("nan")}}, "finite"),
        ({"seed": 1.5}, "whole number"),
        ({"open_world": "no"}, "must be a bool"),
        ({"unknown_classes": "spam"}, "must be a list"),
        ({"device": "gpu"}, "device must be"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        JobConfig.of(options)
