"""What a person at a notebook sees. A real kernel is driven as JupyterLab drives it."""

import json
import re
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "07_your_own_data.ipynb"
PARAMETERS, START, *CELLS = (
    cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"
)
UP_TO_TRAINING = CELLS[:2]
WIDGET = "application/vnd.jupyter.widget-view+json"


class Page:
    """Keeps each cell's outputs as a saved notebook would, and every version that was ever shown."""

    def __init__(self, folder):
        self.kernel = KernelManager(
            kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[])
        )
        self.kernel.start_kernel(cwd=str(folder))
        self.client, self.displays, self.shown = self.kernel.client(), {}, []
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def run(self, source, interrupt_when=None, watched=True):
        return self._outputs(self.client.execute(source, allow_stdin=watched), interrupt_when)

    def type_into(self, box, text):
        data = {"method": "update", "state": {"value": text}, "buffer_paths": []}
        message = self.client.session.msg("comm_msg", {"comm_id": box[WIDGET]["model_id"], "data": data})
        self.client.shell_channel.send(message)
        assert not self._outputs(message["header"]["msg_id"], None)

    def _outputs(self, request, interrupt_when):
        outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=200)
            kind, content = message["msg_type"], message["content"]
            if content.get("execution_state") == "idle" and message["parent_header"].get("msg_id") == request:
                return outputs
            if kind == "update_display_data":
                (output := self.displays[content["transient"]["display_id"]]).clear()
                output.update(content["data"])
            elif kind in ("display_data", "execute_result"):
                outputs.append(output := dict(content["data"]))
                self.displays[content.get("transient", {}).get("display_id")] = output
            elif kind in ("error", "stream"):
                outputs.append(output := {kind: content.get("traceback") or content["text"]})
            else:
                continue
            self.shown.append(json.dumps(output))
            if interrupt_when and interrupt_when(self.shown[-1]):
                self.kernel.interrupt_kernel()
                interrupt_when = None

    def run_07(self, cells=CELLS, **parameters):
        """Every cell up to the first error, with the parameters typed into their cell."""
        typed = "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        outputs = []
        for source in [PARAMETERS + typed, START, *cells]:
            outputs += self.run(source)
            if errors(outputs):
                break
        return outputs


def errors(outputs):
    return [line for output in outputs for line in output.get("error", [])]


def pages(outputs):
    return "".join(output.get("text/html", "") for output in outputs)


@pytest.fixture
def page(caller, reviews):
    """As under `make lab`: the kernel runs in notebooks/, and the user's file lies above it."""
    texts, labels = reviews(150, ("好评", "差评"))
    pd.DataFrame({"text": texts, "label": labels}).to_csv("mine.csv", index=False)
    (caller / "notebooks").mkdir()
    opened = Page(caller / "notebooks")
    yield opened
    opened.client.stop_channels()
    opened.kernel.shutdown_kernel(now=True)


def test_mistakes_get_one_line_in_pythons_terms_and_leave_no_folder(page):
    for parameters, message in [
        ({"dataset": "other.csv"}, r"no file or folder 'other.csv' in .*notebooks or in the folder above"),
        ({"dataset": "mine.csv", "label": "tag"}, r"no column 'tag'.* pass label= with a name"),
        ({"dataset": "mine.csv", "epoch": 2}, r"'epoch' is no parameter .* Did you mean 'epochs'"),
        ({"dataset": "mine.csv", "epochs": -1}, "epochs must be"),
    ]:
        [line] = errors(page.run_07(**parameters))
        assert re.search(message, line)
        assert "--" not in line
    assert not list(Path("notebooks").glob("outputs/*"))


def test_the_saved_notebook_keeps_the_last_sentence_and_its_advice_works(page):
    outputs = page.run_07(dataset="mine.csv")
    assert not errors(outputs)
    assert not any("stream" in output for output in outputs if "Warning" in str(output))
    assert Path("notebooks", re.search(r'<a href="([^"]+)">(.+?)</a>', pages(outputs))[2]).is_file()

    box, answer = outputs[-2:]
    page.type_into(box, "a superb <script> plot")
    assert all(part in answer["text/html"] for part in ("&lt;script&gt;", "Blend", "Baseline", "好评"))
    assert answer["text/plain"].startswith("a superb <script> plot\nBlend: 好评")
    assert "model_id" not in box["text/plain"]
    page.type_into(box, " ")
    assert "Type a sentence" in answer["text/html"]
    assert not any(WIDGET in output for output in page.run(CELLS[-1], watched=False))

    advice = re.findall(r"(?:train|again) with (\w+)=(\"\w+\"|\w+)", pages(outputs).replace("&quot;", '"'))
    assert {name for name, _ in advice} == {"model", "ngram_shortcut"}
    for (name, value), saved in zip(advice, ["Baseline", "LSTM"], strict=True):
        assert not errors(page.run_07(UP_TO_TRAINING, dataset="mine.csv", **{name: eval(value)}))
        assert page.run("trained.name")[0]["text/plain"] == repr(saved)


def test_interrupts_are_one_line_and_running_again_continues(page):
    def late_in_the_import(shown):
        return "Loading TensorFlow" in shown and not time.sleep(2)

    page.run(PARAMETERS + '\ndataset = "mine.csv"')
    page.run(START)
    models = '{"net": lab.TextClassifier(units=4, epochs=40, batch_size=2, ngram_shortcut=False)}'
    cell = f"lab.compare(lab.load(dataset), {models}, store=nb.store)"
    for moment in (late_in_the_import, lambda shown: "<circle" in shown):
        outputs = page.run(cell, interrupt_when=moment)
        [line] = errors(outputs)
        assert re.fullmatch("Interrupted. Run it again, and training continues .*", line)
        assert "<svg" not in pages(outputs)
    outputs = page.run(cell)
    assert "continuing after epoch" in str(outputs)
    assert not errors(outputs)
    assert "<svg" not in pages(outputs)
    assert "NaN" not in pages(outputs)

    figure = page.run('nb.show(plot.class_balance(lab.load(dataset)), "classes")')
    assert not any("stream" in output for output in figure)
