"""Data flows one way through the package, and so do imports."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import lstm_lab

PACKAGE = Path(lstm_lab.__file__).parent
_PARTS = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8").split("\n## ")[0]
ORDER = [name for cell in re.findall(r"(?m)^\|(.+?)\|", _PARTS) for name in re.findall(r"`(\w+)", cell)]
MODULES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}
FRAMEWORKS = {"keras", "tensorflow", "tensorflow_datasets", "torch", "load_keras", "load_tensorflow"}
MAY_USE_KERAS = (
    "runtime",  # loads it
    "support/private_apis",
    "backends/",
    "exports/savedmodel",
    "data/named/downloads",  # two data sets come through these libraries
    "studies/models",  # an example of build=
)


def imports(tree):
    """Each imported name as a path, wherever in the module the import stands."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            yield from ((*start, *alias.name.split(".")) for alias in node.names)


def own_imports(tree):
    return [
        name[1:] for name in imports(tree) if name[0] == "lstm_lab" and name[1:] not in [(), ("__version__",)]
    ]


def test_no_module_imports_one_further_down_the_flow():
    for module, tree in MODULES.items():
        if not module[0].startswith("__"):
            later = {name[0] for name in own_imports(tree)} - set(ORDER[: ORDER.index(module[0]) + 1])
            assert not later, f"{module} imports {later}"


def test_within_a_part_no_sub_folders_or_modules_import_each_other():
    needs = defaultdict(set)
    for module, tree in MODULES.items():
        for name in own_imports(tree):
            shared = next(
                (at for at, pair in enumerate(zip(module, name, strict=False)) if pair[0] != pair[1]), None
            )
            if shared and module[shared] != "__init__":
                needs[module[: shared + 1]].add(name[: shared + 1])
    assert ("data", "files") in needs["data", "corpus"]
    TopologicalSorter(needs).prepare()  # raises on a cycle


def test_keras_is_reached_only_through_the_back_ends():
    for module, tree in MODULES.items():
        names = {part for name in imports(tree) for part in (name[0], name[-1])}
        names |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        assert "/".join(module).startswith(MAY_USE_KERAS) or not names & FRAMEWORKS, module


def test_no_two_modules_share_a_name():
    names = Counter(module[-1] for module in MODULES if not module[-1].startswith("__"))
    assert names.most_common(1)[0][1] == 1, names.most_common(1)


def test_editors_see_every_name_that_the_package_has():
    typed = {name[-1] for name in own_imports(MODULES["__init__",])}
    assert typed == set(lstm_lab.__all__)
    assert all(getattr(lstm_lab, name).__name__.endswith(name) for name in typed)


def test_the_manual_gives_every_setting_with_its_default():
    documented = {}
    for line in (PACKAGE.parent / "docs" / "api.md").read_text(encoding="utf-8").splitlines():
        cells = [re.findall("`(.+?)`", cell) for cell in line.split("|")[1:-1]]
        if len(cells) >= 3 and cells[1]:
            documented |= dict(zip(cells[0], map(ast.literal_eval, cells[1]), strict=True))
    assert documented == lstm_lab.TextClassifier().get_params()
