import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import nbformat
import pytest

from lstm_lab.cli import main

COMMAND = shutil.which("lstm-lab", path=sysconfig.get_path("scripts"))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def outputs(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_parameters_mean_the_same_under_the_runner_and_bare_papermill(write_notebook):
    record = "(nb.folder / 'seen').write_text(repr([size, epochs, units, rate, shuffle]));"
    path = write_notebook("01_echo", record)
    given = ["-p", "shuffle", "false", "-p", "units", "[32,64]", "-p", "epochs", "2", "-p", "n_jobs", "-1"]
    assert main(["run", "1", "--full", *given, "-p", "rate", "1e-5", "--out", "ours"]) == 0
    bare = [sys.executable, "-m", "papermill", path, "bare.ipynb", *given, "-y", "{rate: 1e-5, size: full}"]
    subprocess.run(bare, check=True, capture_output=True)
    folder = "01_echo--epochs=2--rate=1e-05--shuffle=false--size=full--units=32,64"
    for root in ("ours", "outputs"):
        assert Path(root, folder, "seen").read_text() == "['full', 2, [32, 64], 1e-05, False]"
    assert Path("ours", folder, "01_echo.ipynb").is_file()


def test_bare_papermill_refuses_a_misspelt_parameter(write_notebook):
    bare = [sys.executable, "-m", "papermill", write_notebook("01_a"), "bare.ipynb", "-p", "epocs", "1"]
    assert subprocess.run(bare, capture_output=True).returncode
    assert "Did you mean 'epochs'" in outputs("bare.ipynb")[-1].evalue


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "epocs", "1"], "Did you mean 'epochs'?"),
        (["01", "-p", "steps", "1"], "no parameter of 01_a"),
        (["-p", "size", "huge"], "'quick' or 'full'"),
        (["--full", "-p", "size", "quick"], "contradict"),
        (["--out", "a", "-p", "output_dir", "b"], "different folders"),
        (["01", "09"], "01_a, 02_b"),
        (["-p", "epochs", "3"], "computes steps from epochs"),
        (["01", "broken.ipynb"], "Cannot read the notebook"),
        (["01", "--out", "broken.ipynb"], "Cannot write"),
    ],
)
def test_mistakes_stop_everything_with_one_line(write_notebook, capsys, arguments, message):
    write_notebook("01_a")
    write_notebook("02_b", parameters="epochs = 1\nsteps = epochs * 2")
    Path("broken.ipynb").write_text("{")
    assert main(["run", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("outputs").exists()


def test_failed_notebooks_are_kept_and_the_others_still_run(write_notebook, capfd):
    log = "import os; os.write(2, b'{}')\n".format  # under pytest, that goes to the kernel's own log
    write_notebook("01_raises", "print('before')", "raise ValueError('one trial failed')", "print('after')")
    write_notebook("02_dies", log("last words") + "os._exit(1)")
    write_notebook("03_works", log("chatter") + "print('fine')", parameters="size = 'quick'")
    assert main(["run", "-p", "n_jobs", "2"]) == 1
    printed = capfd.readouterr()
    raises, dies, works = map(outputs, printed.out.splitlines())
    assert [output.get("text") or output.evalue for output in raises] == ["before\n", "one trial failed"]
    assert dies[-1].ename == "DeadKernelError"
    assert works[-1].text == "fine\n"
    assert "01_raises: failed with ValueError: one trial failed\n" in printed.err
    assert "last words" in printed.err
    assert "chatter" not in printed.err


def test_a_copy_runs_in_this_environment_and_the_callers_folder(write_notebook, tmp_path, caller):
    kernel = tmp_path / "jupyter/kernels/python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": ["no-such-python"], "display_name": "Foreign"}))
    cells = [
        "import os, sys; print(sys.prefix, os.getcwd())",
        "import matplotlib.pyplot as plt; figure, _ = plt.subplots(); nb.show(figure, 'empty')",
        "nb.say('*hi*')",
    ]
    shutil.copy(write_notebook("01_a", *cells), "mine.ipynb")
    bare = {**os.environ, "PATH": os.defpath, "JUPYTER_PATH": str(tmp_path / "jupyter"), "VIRTUAL_ENV": ""}
    done = subprocess.run(
        [COMMAND, "run", "mine.ipynb"], env=bare, capture_output=True, text=True, check=True
    )
    assert len(done.stderr.splitlines()) == 1
    where, figure, markdown = outputs("outputs/mine/mine.ipynb")
    assert where.text == f"{sys.prefix} {caller}\n"
    assert "image/png" in figure.data
    assert markdown.data["text/markdown"] == "*hi*"
    assert sorted(path.name for path in Path("outputs").rglob("*")) == ["empty.png", "mine", "mine.ipynb"]


@posix_only
def test_bars_reach_the_terminal_and_not_the_notebook(write_notebook):
    import pty
    import termios

    loop = "for _ in tqdm(range(30), mininterval=0, leave={}): time.sleep(0.01)"
    path = write_notebook(
        "01_bars",
        "import sys, time, threading, tqdm\ntqdm.tqdm.set_lock(threading.RLock())\n"
        "from tqdm.auto import tqdm\n" + loop.format(True),
        "from tqdm import tqdm\n" + loop.format(True) + "\n" + loop.format(False),
        "from lstm_lab.support.progress import end_bar, live_bar\n"
        "bar = live_bar('LSTM', 2); time.sleep(0.6); bar.update(); end_bar(bar, 'LSTM: kept epoch 1')",
        "print('a warning', file=sys.stderr)",
        "for n in range(1000): print(n, flush=True)",
    )
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen([COMMAND, "run", path], stderr=terminal, stdout=subprocess.DEVNULL) as process:
        shown = b""
        while b"01_bars: " not in shown:
            shown += os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert process.returncode == 0
    assert all(re.search(rb"cell %d/7, 00:0\d left" % cell, shown) for cell in (3, 4, 5))
    assert b"left for LSTM" in shown
    assert b"\n" not in shown.split(b"01_bars: ")[0]
    saved = Path("outputs/01_bars/01_bars.ipynb")
    assert "widget" not in saved.read_text()
    summary, *streams = outputs(saved)
    assert summary.data == {"text/plain": "LSTM: kept epoch 1"}
    lines = "".join(output.text for output in streams).splitlines()
    assert lines == ["a warning", *map(str, range(1000))]


@posix_only
def test_ctrl_c_keeps_the_notebook_and_leaves_no_kernel(write_notebook):
    sleeps = "import os, time\n(nb.folder / f'{os.getpid()}.pid').touch()\ntime.sleep(100)"
    paths = write_notebook("01_slow", sleeps), write_notebook("02_next")
    with subprocess.Popen([COMMAND, "run", *paths], stderr=subprocess.PIPE, text=True) as process:
        while not (marks := list(Path().glob("outputs/*/*.pid"))):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        (line,) = process.communicate(timeout=30)[1].splitlines()
    assert (process.returncode, "interrupted" in line) == (130, True)
    assert outputs("outputs/01_slow/01_slow.ipynb")[-1].ename == "KeyboardInterrupt"
    assert not Path("outputs/02_next").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(marks[0].stem), 0)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lstm_lab", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "run" in done.stdout
    assert not {"numpy", "pandas", "papermill", "tensorflow", "tqdm"} & set(done.stderr.split())
