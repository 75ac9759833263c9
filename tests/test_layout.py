"""Data flows one way through the package, and so do imports."""

import ast
import re
from pathlib import Path

import lstm_lab

PACKAGE = Path(lstm_lab.__file__).parent
_PARTS = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8").split("\n## ")[0]
ORDER = [name for cell in re.findall(r"(?m)^\|(.+?)\|", _PARTS) for name in re.findall(r"`(\w+)", cell)]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("lstm_lab"):
            names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
            yield from (name for name in names if name != "__version__")


def test_no_module_imports_one_further_down_the_flow():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            later = set(imported_parts(path)) - set(ORDER[: ORDER.index(part) + 1])
            assert not later, f"{path} imports {later}"


def test_the_manual_gives_every_setting_with_its_default():
    documented = {}
    for line in (PACKAGE.parent / "docs" / "api.md").read_text(encoding="utf-8").splitlines():
        cells = [re.findall("`(.+?)`", cell) for cell in line.split("|")[1:-1]]
        if len(cells) >= 3 and cells[1]:
            documented |= dict(zip(cells[0], map(ast.literal_eval, cells[1]), strict=True))
    assert documented == lstm_lab.TextClassifier().get_params()
