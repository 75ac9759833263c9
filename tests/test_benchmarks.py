import numpy as np
import pandas as pd
import pytest

from benchmarks.cases import Case
from benchmarks.contenders import XlaKeras, sorted_batches
from benchmarks.race import speedups
from lstm_lab import studies


def test_peers_get_every_row_once_and_whole(reviews):
    texts, labels = reviews(150, (0, 1))
    case = Case("grid", studies.grid_model(), "made up", texts, np.array(labels))
    lengths = case.encoded[0].lengths
    assert sorted(np.concatenate(sorted_batches(case, 16))) == list(range(150))
    assert all(lengths[rows].max() <= width for rows, width in XlaKeras(case).cut(16))
    assert case.forward_flops == lengths.sum() * 2 * 2 * (64 + 64) * 4 * 64


def test_the_overall_ratio_is_against_each_models_fastest_peer():
    ratios = {"a": [1, 20, 2, 5], "b": [1, 5, 9, 8]}
    results = pd.DataFrame(
        {"task": task, "model": model, "contender": name, "times_lstm_lab": ratio}
        for task in ("train", "predict")
        for model, row in ratios.items()
        for name, ratio in zip(["lstm_lab", "stock Keras", "one", "other"], row, strict=True)
    )
    table = speedups(results).loc["train"]
    assert table["which"].tolist()[:2] == ["one", "other"]
    assert table.loc["geometric mean", ["stock Keras", "fastest peer"]].tolist() == pytest.approx([10, 4])
