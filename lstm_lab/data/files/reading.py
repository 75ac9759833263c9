"""The account of how labelled rows were read."""

from dataclasses import dataclass, field, fields
from typing import Any

from lstm_lab.data.files.dialects import SEPARATORS
from lstm_lab.data.files.table import Table
from lstm_lab.data.files.values import counted, listing


@dataclass(frozen=True, repr=False)
class Reading:
    """What was found in a source. `rows` and `classes` count rows with a text and a label, repeats too."""

    source: str
    format: str
    encoding: str | None
    separator: str | None
    header: bool
    columns: dict[str, Any]  # text (a list of names), label and group; pass it on as `trained_on`
    other_columns: list[str]
    rows: int
    classes: dict[Any, int]
    empty_rows: int
    without_text: int
    without_label: int
    merged: dict[Any, dict[str, int]]  # for each such label, the rows under each spelling
    unseen: dict[Any, int]  # labels outside the classes that the source was read against
    repeats: int
    conflicts: int
    form: str  # the format, encoding, separator and header in words
    notes: list[str]  # what was skipped, left out or merged
    examples: list[str]  # a few texts as they were read
    splits: dict[str, "Reading"] = field(default_factory=dict)  # where the splits came as separate sources
    split_notes: list[str] = field(default_factory=list)  # in a corpus, how the rows were split

    def announcements(self) -> list[str]:
        """The choice of columns, and whatever was left out or changed."""
        if self.splits:
            return [*(line for part in self.splits.values() for line in part.announcements()), *self.notes]
        roles = [f"text from {listing(self.columns['text'])}", f"labels from {self.columns['label']!r}"]
        if self.columns["group"] is not None:
            roles.append(f"groups from {self.columns['group']!r}")
        unused = f"; not used: {listing(self.other_columns)}" if self.other_columns else ""
        choice = "one text a file" if self.format == "folder" else ", ".join(roles) + unused
        clash = f"Found {counted(self.conflicts, 'text')} with conflicting labels."
        disputed = [f"{clash} No model can be right about all such rows."] if self.conflicts else []
        return [
            f"Read {counted(self.rows, 'row')} of {self.source} ({self.form}): {choice}.",
            *self.notes,
            *disputed,
        ]

    def sentences(self) -> list[str]:
        """The whole account."""
        commonest = sorted(self.classes.items(), key=lambda item: -item[1])
        shares = "; ".join(
            f"{listing([label])} in {counted(count, 'row')}" for label, count in commonest[:30]
        )
        rest = f"; and {len(commonest) - 30:,} more" if len(commonest) > 30 else ""
        lines = [*self.announcements(), f"Found {counted(len(commonest), 'class')}: {shares}{rest}."]
        if self.repeats:
            lines.append(
                f"Found {counted(self.repeats, 'repeat')} of an earlier text. Equal texts share a split."
            )
        return [*lines, *self.split_notes]

    def as_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`; labels, being keys, are strings."""
        data = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "form"}
        for name in ("classes", "merged", "unseen"):
            data[name] = {str(label): value for label, value in data[name].items()}
        return data | {"splits": {split: part.as_json() for split, part in self.splits.items()}}

    def __repr__(self) -> str:
        return "\n".join(
            [*self.sentences(), "Some texts as read:", *(f"  {text!r}" for text in self.examples)]
        )


def form_of(table: Table) -> str:
    parts = [
        table.format,
        table.sheet and f"from {listing([table.sheet])}",
        table.encoding,
        SEPARATORS.get(table.separator or ""),
    ]
    return ", ".join(filter(None, [*parts, None if table.header else "no header"]))
