import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from lstm_lab.cli import main

ROOT = Path(__file__).parents[2]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.ipynb")}


def test_a_wheel_carries_the_notebooks_the_report_and_the_licence(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "lstm_lab/reporting/report.html").is_file()
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
    (site / "lstm_lab/notebooks/00_only_in_the_wheel.ipynb").write_bytes(b"{}")
    command = [sys.executable, "-m", "lstm_lab", "notebooks"]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(site)}, check=True, capture_output=True)
    assert contents("notebooks") == contents(ROOT / "notebooks") | {"00_only_in_the_wheel.ipynb": b"{}"}


def test_copying_again_keeps_edits_unless_told_otherwise(capsys):
    assert main(["notebooks", "mine"]) == 0
    edited, deleted, *_ = map(Path, capsys.readouterr().out.splitlines())
    edited.write_bytes(b"my work")
    deleted.unlink()
    assert main(["notebooks", "mine"]) == 0
    assert f"Kept {edited}" in capsys.readouterr().err
    assert contents("mine") == contents(ROOT / "notebooks") | {edited.name: b"my work"}
    assert main(["notebooks", "mine", "--overwrite"]) == 0
    assert f"Replaced {edited}" in capsys.readouterr().err
    assert main(["notebooks", str(edited)]) == 1
    assert contents("mine") == contents(ROOT / "notebooks")
