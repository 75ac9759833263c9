import base64

import nbformat
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imread
from nbformat import v4

from lstm_lab import __version__
from lstm_lab.support.messages import STATUS
from publishing.outputs import publish


def shown(text, **more):
    return v4.new_output("display_data", {"text/plain": text}, **more)


def test_only_results_are_published(tmp_path):
    run, target = tmp_path / "home/outputs/01_a", tmp_path / "reference/01_a"
    (run / "model").mkdir(parents=True)
    target.mkdir(parents=True)
    for stray in (run / "model/network.keras", run / "submission.csv", target / "old.png"):
        stray.write_bytes(b"x")
    (run / "results.csv").write_bytes(b"name,test_accuracy,epochs\nLSTM,0.123456789,3\nTF-IDF,0.5,\n")
    figure = Figure()
    figure.subplots().plot([1, 3, 2])
    figure.savefig(run / "curve.png")
    picture = {"image/png": base64.b64encode((run / "curve.png").read_bytes()).decode()}
    outputs = [
        shown("LSTM: kept epoch 1", metadata=STATUS),
        v4.new_output("stream", name="stderr", text="a warning"),
        v4.new_output("stream", name="stdout", text=f"Saved in {run}."),
        shown(f"Read {tmp_path / 'home'}"),
        v4.new_output("display_data", picture),
    ]
    cells = [
        v4.new_code_cell("train()", outputs=outputs, metadata={"papermill": {"start_time": "noon"}}),
        v4.new_code_cell("errors()", outputs=[shown("a private row")], metadata={"tags": ["quotes-data"]}),
    ]
    nbformat.write(
        v4.new_notebook(cells=cells, metadata={"papermill": {"path": str(run)}}), run / "01_a.ipynb"
    )

    publish(run / "01_a.ipynb", target, {tmp_path / "home": "~", run: "outputs"})

    assert sorted(path.name for path in target.iterdir()) == ["01_a.ipynb", "curve.png", "results.csv"]
    assert (
        target / "results.csv"
    ).read_bytes() == b"name,test_accuracy,epochs\nLSTM,0.12345679,3\nTF-IDF,0.5,\n"
    assert np.abs(imread(target / "curve.png")[..., :3] - imread(run / "curve.png")[..., :3]).max() < 0.05
    text = (target / "01_a.ipynb").read_text(encoding="utf-8")
    assert not any(word in text for word in (tmp_path.name, "private", "noon"))
    assert nbformat.reads(text, 4).metadata.lstm_lab.release == __version__
    saved, read, curve = nbformat.reads(text, 4).cells[0].outputs
    assert (saved.text, read.data["text/plain"]) == ("Saved in outputs.", "Read ~")
    assert base64.b64decode(curve.data["image/png"]) == (target / "curve.png").read_bytes()
