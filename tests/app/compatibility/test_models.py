import numpy as np
import pytest

from gerdq_core import Model
from tests.app.compatibility import models
from tests.app.compatibility.databases import RELEASES

FILES = sorted(RELEASES.glob("*/*.model.npz"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_released_model_file_opens_and_says_what_it_said(file):
    then = np.load(file.with_name("answers.npz"))

    now = models.answers(Model.load(file), models.graph_of(then))

    for key, values in now.items():
        # Other processors' kernels round differently, by less than 1e-6.
        np.testing.assert_allclose(values, then[f"{file.name.split('.')[0]} {key}"], rtol=0, atol=1e-5)
