"""The separator and the quoting that give a text file its most consistent row width."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from lstm_lab.data.files import limits
from lstm_lab.data.files.header import SAMPLE_ROWS
from lstm_lab.data.files.table import Record

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the rarest in prose first
_QUOTINGS: dict[str, dict[str, Any]] = {
    "usual": {},
    "after a space": {"skipinitialspace": True},
    "none": {"quoting": csv.QUOTE_NONE},
    "backslash": {"escapechar": "\\"},
}
_SAMPLE_CHARACTERS = 2_000_000

Lines = Callable[[], Iterator[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: str = "usual"

    def reader(self, lines: Iterable[str]) -> Any:
        # The limit is the process's own. It is wide enough for over-long texts to get their own message.
        csv.field_size_limit(max(csv.field_size_limit(), 16 * limits.TEXT_CHARACTERS))
        return csv.reader(lines, delimiter=self.separator, strict=True, **_QUOTINGS[self.quoting])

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


def fit_of(sample: list[Record]) -> Fit:
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    if not widths:
        return Fit(0, True, 1)
    [(width, count)] = widths.most_common(1)
    spaced = sum(all(cell[:1] == " " for cell in cells[1:]) for _, cells in sample if len(cells) == width)
    titles = next(at for at, (_, cells) in enumerate(sample) if len(cells) > 1)
    rows = len(sample) - (titles if 3 * titles <= count else 0)
    return Fit(count / rows, spaced < 0.9 * count, width)


def find_dialect(lines: Lines) -> Dialect:
    """The separator is judged on the first rows. One stray quote can lie anywhere, so quoting is on all."""
    first = list(_first_lines(lines()))
    dialects = [Dialect(separator, quoting) for separator in SEPARATORS for quoting in _QUOTINGS]
    samples = {dialect: dialect.sample(first) for dialect in dialects}
    fits = {dialect: fit_of(sample) for dialect, sample in samples.items()}
    if _is_one_quoted_column(first):
        return Dialect(",")
    # A quoting that breaks on most rows must not win by the few that are left.
    usable = [each for each in dialects if 2 * len(samples[each]) >= len(samples[Dialect(each.separator)])]
    best = max(usable, key=lambda dialect: fits[dialect][:2])
    if not fits[best].share:
        return Dialect(",")
    quotings = list(_QUOTINGS)
    if not fits[Dialect(best.separator)].unspaced:
        quotings.sort(key=lambda quoting: quoting != "after a space")
    bare = samples[Dialect(best.separator, "none")]
    if 2 * sum(any(map(_is_quoted, cells)) for _, cells in bare) > len(bare):
        quotings.remove("none")  # quotes on most rows are meant
    return _best_quoting([Dialect(best.separator, quoting) for quoting in quotings], lines, fits[best].width)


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
        return min(bare, best, key=lambda dialect: _least_variety(dialect, lines, width))
    return best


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
