"""One schema reads the same rows alike, however they are sent."""

import numpy as np
import pandas as pd
import pytest

from gerdq_core import formats
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.new_nodes.rows import RowReader
from gerdq_core.formats.new_nodes.tables import listed
from gerdq_core.formats.versions import read_version
from gerdq_core.pipeline.frames import read_frames

OPTIONS = {"category_columns": ["mcc"]}


def rows(rng, ids):
    count = len(ids)
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(3, 1, count).round(2),
            "mcc": rng.choice([5411, 5812, 742], count),
            "plan": rng.choice(["Free", "plus", "PRO"], count),
            "active": rng.random(count) < 0.5,
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**7, size=count), "s"),
        }
    )
    # A blank turns a column of codes into floats, as it does in users' exports.
    return frame.mask(rng.random(frame.shape) < 0.15).assign(id=ids)


def sources(folder, format, **frames):
    for part, frame in frames.items():
        getattr(frame, f"to_{format}")(folder / f"{part}.{format}", index=False)
    return {part: [formats.Source(f"{part}.{format}", folder / f"{part}.{format}")] for part in frames}


def features(graph, ids, names):
    frame = pd.DataFrame(graph.features.toarray(), graph.node_ids, graph.feature_names)
    return frame.reindex(ids, columns=names, fill_value=0).to_numpy(float)


@pytest.mark.parametrize("seed", range(6))
def test_an_upload_a_version_an_online_call_and_a_data_frame_give_the_same_features(seed, tmp_path):
    rng, limits = np.random.default_rng(seed), formats.Limits()
    first, second = rng.choice(["csv", "parquet"], 2)
    old, new = rows(rng, [f"old{k}" for k in range(60)]), rows(rng, [f"new{k}" for k in range(rng.integers(1, 5))])
    edges = pd.DataFrame({"source": old["id"], "target": np.roll(old["id"], 1)})
    both = pd.concat([old, new], ignore_index=True)
    fitted = formats.read_graph(sources(tmp_path, first, nodes=old, edges=edges), formats.Options.of(OPTIONS), limits)
    whole, schema = sources(tmp_path, second, nodes=both, edges=edges), fitted.graph.schema
    paths = {
        "upload": formats.read_graph(whole, formats.Options.of(OPTIONS), limits).graph,
        "like": formats.read_graph(whole, Like(schema, {}), limits).graph,
        "frame": read_frames({"nodes": both, "edges": edges}, {}, schema)[0],
        "online": RowReader(fitted.graph, False).read(listed(new), [], ()).nodes,
        "version": read_version(sources(tmp_path, second, nodes=new), fitted, {}, limits)[0].graph,
    }
    names = fitted.graph.feature_names
    expected = features(paths["upload"], new["id"], names)
    np.testing.assert_allclose(expected[:, names.index("amount")], new["amount"], rtol=1e-6)
    np.testing.assert_array_equal(expected[:, names.index("mcc=5411")] == 1, new["mcc"] == 5411)
    for path, graph in paths.items():
        np.testing.assert_array_equal(features(graph, new["id"], names), expected, path)
