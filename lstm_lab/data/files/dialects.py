"""The separator and the quoting that give a text file its most consistent row width."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

from lstm_lab.data.files import limits
from lstm_lab.data.files.decoding import LINE_END
from lstm_lab.data.files.header import SAMPLE_ROWS
from lstm_lab.data.files.names import KNOWN_NAMES
from lstm_lab.data.files.table import Record
from lstm_lab.data.files.values import folded

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the rarest in prose first
_QUOTINGS: dict[str, dict[str, Any]] = {
    "usual": {},
    "after a space": {"skipinitialspace": True},
    "none": {"quoting": csv.QUOTE_NONE},
    "backslash": {"escapechar": "\\"},
}
_SINGLE_QUOTINGS: dict[str, dict[str, Any]] = {
    "single": {"quotechar": "'", "skipinitialspace": True},
    "single, backslash": {"quotechar": "'", "skipinitialspace": True, "escapechar": "\\"},
}
_SAMPLE_CHARACTERS = 2_000_000

Lines = Callable[[], Iterator[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: str = "usual"

    @property
    def quote(self) -> str:
        return "'" if self.quoting in _SINGLE_QUOTINGS else '"'

    def reader(self, lines: Iterable[str]) -> Any:
        # The limit is the process's own. It is wide enough for over-long texts to get their own message.
        csv.field_size_limit(max(csv.field_size_limit(), 16 * limits.TEXT_CHARACTERS))
        return csv.reader(
            lines, delimiter=self.separator, strict=True, **(_QUOTINGS | _SINGLE_QUOTINGS)[self.quoting]
        )

    def parse(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str] | None]]:
        """Each row with the line it starts on; None stands for a row whose quotes are broken."""
        reader, number = self.reader(lines), 1
        while True:
            try:
                for cells in reader:
                    yield number, cells
                    number = reader.line_num + 1
                return
            except csv.Error:
                yield number, None
                number = reader.line_num + 1

    def sample(self, lines: Iterable[str]) -> list[Record]:
        """The first rows that hold something."""
        rows = self.parse(_first_lines(lines))
        return [*islice(((at, cells) for at, cells in rows if cells and "".join(cells).strip()), SAMPLE_ROWS)]


class Fit(NamedTuple):
    share: float  # of the sampled rows below any titles, those of the commonest width
    unspaced: bool  # prose puts a space after its commas
    width: int
    titles: int = 0


def fit_of(sample: list[Record]) -> Fit:
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    if not widths:
        return Fit(0, True, 1)
    [(width, count)] = widths.most_common(1)
    spaced = sum(all(cell[:1] == " " for cell in cells[1:]) for _, cells in sample if len(cells) == width)
    titles = next(at for at, (_, cells) in enumerate(sample) if len(cells) > 1)
    rows = len(sample) - (titles if 3 * titles <= count else 0)
    return Fit(count / rows, spaced < 0.9 * count, width, titles)


def find_dialect(lines: Lines) -> Dialect:
    """The separator is judged on the first rows. One stray quote can lie anywhere, so quoting is on all."""
    first = list(_first_lines(lines()))
    dialects = [Dialect(separator, quoting) for separator in SEPARATORS for quoting in _QUOTINGS]
    samples = {dialect: dialect.sample(first) for dialect in dialects}
    fits = {dialect: fit_of(sample) for dialect, sample in samples.items()}
    if single := _single_quoted(first, fits):
        return single
    if _is_one_quoted_column(first):
        return Dialect(",")
    # A quoting that breaks on most rows must not win by the few that are left.
    usable = [each for each in dialects if 2 * len(samples[each]) >= len(samples[Dialect(each.separator)])]

    def merit(dialect: Dialect) -> tuple[bool, float, bool, int]:
        fit = fits[dialect]
        top = samples[dialect][fit.titles][1] if fit.share >= 0.5 else []
        named = len(top) == fit.width and not KNOWN_NAMES.isdisjoint(map(folded, top))
        return named, fit.share, fits[Dialect(dialect.separator)].unspaced, -fit.titles

    best = max(usable, key=merit)
    if not fits[best].share:
        return Dialect(",")
    quotings = list(_QUOTINGS)
    if not fits[Dialect(best.separator)].unspaced:
        quotings.sort(key=lambda quoting: quoting != "after a space")
    bare = samples[Dialect(best.separator, "none")]
    if 2 * sum(any(map(_is_quoted, cells)) for _, cells in bare) > len(bare):
        quotings.remove("none")  # quotes on most rows are meant
    return _best_quoting([Dialect(best.separator, quoting) for quoting in quotings], lines, fits[best].width)


def _single_quoted(first: list[str], fits: dict[Dialect, Fit]) -> Dialect | None:
    """Texts are full of apostrophes, so these must enclose whole cells, and leave every sampled row even."""
    for separator, quoting in product(SEPARATORS, _SINGLE_QUOTINGS):
        mark = re.escape(separator)
        opens, closes = re.compile(f"(?:^|{mark}) ?'(?![-=+@])"), re.compile(f"'(?:{mark}|[\r\n]*$)")
        enclosing = sum(bool(opens.search(line) and closes.search(line)) for line in first)
        if not enclosing:
            continue
        rows = [cells for _, cells in Dialect(separator, quoting).parse(first)]
        broken = None in (
            rows if len(first) < 5 * SAMPLE_ROWS else rows[:-1]
        )  # the sample may end inside a row
        fit, usual = (
            fit_of(Dialect(separator, quoting).sample(first)),
            max(each.share for each in fits.values()),
        )
        needed = fits[Dialect(separator)].share < 1 and (usual < 1 or fit.unspaced) and enclosing > 1
        if not broken and fit.share == 1 and (needed or 2 * enclosing > len(rows)):
            return Dialect(separator, quoting)
    return None


def _best_quoting(dialects: list[Dialect], lines: Lines, width: int) -> Dialect:
    faults: dict[Dialect, int] = {}
    rows = {}
    line_count = sum(1 for _ in lines())
    for dialect in dialects:
        widths = Counter(width + 1 if cells is None else len(cells) for _, cells in dialect.parse(lines()))
        too_wide = sum(count for found, count in widths.items() if found > width)
        if not faults and not too_wide and widths.total() == line_count:
            return dialect
        faults[dialect] = too_wide + sum(count for found, count in widths.items() if 0 < found < width)
        rows[dialect] = widths.total()
    best = min(faults, key=faults.__getitem__)
    bare = Dialect(best.separator, "none")
    # Two stray quotes can swallow the rows between them and leave the widths even. Those were rows of
    # their own if reading them so brings no new label; the lines of one long cell would bring some.
    if faults.get(bare) == faults[best] and rows[bare] > rows[best]:
        if any(swallowed_rows(best, lines, width)):
            return bare
        return min(bare, best, key=lambda dialect: _least_variety(dialect, lines, width))
    return best


def swallowed_rows(dialect: Dialect, lines: Lines, width: int) -> Iterator[tuple[int, int]]:
    """The first and last line of each quoted cell whose lines look like the file's own rows."""
    sample = [cells for _, cells in dialect.sample(lines()) if len(cells) == width]
    shapes = [set(map(_shape, column)) for column in zip(*(sample[1:] or sample), strict=True)]

    def is_row(line: str, text: int) -> bool:
        cells = line.split(dialect.separator)
        return len(cells) == len(shapes) and all(
            cell[:1].strip() if at == text else _shape(cell) in shapes[at] for at, cell in enumerate(cells)
        )

    for number, cells in dialect.parse(lines()):
        if cells and len(parts := LINE_END.split(dialect.separator.join(cells))) > 1:
            text = next(at for at, cell in enumerate(cells) if LINE_END.search(cell))
            if sum(is_row(part, text) for part in parts) >= 0.75 * len(parts):
                yield number, number + len(parts) - 1


def _shape(cell: str) -> str:
    """What ids, dates or labels have in common: T-17 and AB-204 are both a-0.

    Other scripts stay as they are: in one without spaces, any clause would pass for a label.
    """
    return re.sub(r"\d+", "0", re.sub(r"[A-Za-z_]+", "a", cell[:100]))


def _least_variety(dialect: Dialect, lines: Lines, width: int) -> int:
    """The number of different values in the column that has the fewest."""
    seen: list[set[int]] = [set() for _ in range(width)]
    for _, cells in dialect.parse(lines()):
        if cells and len(cells) == width:
            for values, cell in zip(seen, cells, strict=True):
                if len(values) <= 2 * limits.CLASSES:
                    values.add(hash(cell))
    return min(map(len, seen))


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'


def _is_one_quoted_column(first: list[str]) -> bool:
    """Whether every separator lies within quotes."""
    samples = [Dialect(separator).sample(first) for separator in SEPARATORS]
    return all(sample and not fit_of(sample).share for sample in samples)


def _first_lines(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for number, line in enumerate(islice(lines, 5 * SAMPLE_ROWS)):
        yield line
        size += len(line)
        if size > _SAMPLE_CHARACTERS and number > 10:
            return
