import numpy as np
import pytest

from gerdq_core import Model
from tests.app.compatibility import models

FILES = sorted(models.RELEASES.glob("*/*.model.npz"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_released_model_file_opens_and_says_what_it_said(file):
    then = np.load(file.with_name("answers.npz"))

    now = models.answers(Model.load(file), models.graph_of(then))

    for key, values in now.items():
        # Another processor rounds differently, which can tip a rare edge's move.
        assert np.isclose(values, then[f"{file.name.split('.')[0]} {key}"], atol=1e-3).mean() > 0.97
