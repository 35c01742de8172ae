import base64

import numpy as np
import pandas as pd

from spotcube.report.map_places import Places
from spotcube.report.map_values import Maps
from spotcube.report.picker import packed


def unpacked(text, kind=np.uint8):
    return np.frombuffer(base64.b64decode(text), kind)


def test_values_are_joined_to_their_places_by_id():
    positions = pd.DataFrame([[0, 0], [2, 0], [2, 1]], list("abc"))
    shares = pd.DataFrame({"B": [1.0, np.nan, 0.0], "A": [0.0, np.nan, 0.5]}, list("cba"))
    data = packed(
        Maps(Places(positions.index, positions.to_numpy()), {"one": shares}, "type", ["A", "B", "C"], "share", ""), 1000
    )
    assert unpacked(data["points"], "<u2").tolist() == [0, 65535, 65535, 0, 0, 32767]
    assert unpacked(data["values"][0]).tolist() == [125, 255, 0, 0, 255, 250, 0, 0, 0]
    assert data["pooled"] == 0


def test_a_large_slide_is_pooled_within_its_budget_and_keeps_its_pattern():
    positions = pd.DataFrame(np.random.default_rng(0).random((50_000, 2)))
    tables = dict.fromkeys("abc", positions)
    data = packed(Maps(Places(positions.index, positions.to_numpy()), tables, "type", [0, 1], "share", ""), 30_000)
    points = unpacked(data["points"], "<u2")
    assert data["pooled"] == 50_000
    assert 20_000 < points.nbytes + sum(unpacked(values).nbytes for values in data["values"]) <= 30_000
    np.testing.assert_allclose(unpacked(data["values"][0]) / 250, points / 65535, atol=0.005)
