import gzip
import json

import numpy as np
import pytest

from tests.app.compatibility import outputs


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}/{key}")
    else:
        yield path, value


@pytest.mark.parametrize("name", outputs.JOBS)
def test_a_job_gives_the_predictions_weights_and_report_of_0_2_0(name):
    result, then = outputs.JOBS[name](), np.load(outputs.ARRAYS)
    report = json.loads(gzip.decompress(outputs.REPORTS.read_bytes()))[name]

    # Another processor rounds differently, which can tip a rare edge's move, or a node into the next bin.
    for key, values in outputs.arrays_of(result).items():
        assert np.isclose(values, then[f"{name}: {key}"], atol=5e-3).mean() > 0.97, key
    now = dict(leaves(result.report.to_dict()))
    figures = {path: value for path, value in leaves(report) if isinstance(value, float)}
    assert np.mean([now.get(path) == pytest.approx(value, abs=0.01) for path, value in figures.items()]) > 0.9
    assert report["methods"].items() <= result.report.methods.items()
