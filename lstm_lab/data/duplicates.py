"""What repeats in a corpus, and where."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from lstm_lab.data.keys import text_keys


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates:
    """Counts of equal texts. `rows` holds every row that has a twin: group, split, label and text."""

    repeats: int
    conflicts: int
    twins_removed: int
    across_splits: int
    rows: pd.DataFrame

    def table(self) -> pd.DataFrame:
        counts = {
            "rows that repeat an earlier text": self.repeats,
            "texts that carry more than one label": self.conflicts,
            "twins of held-out texts removed from the training side": self.twins_removed,
            "test rows with a twin still on the training side": self.across_splits,
        }
        return pd.Series(counts, name="count").to_frame()

    def __repr__(self) -> str:
        return self.table().to_string(header=False)


def find_duplicates(splits: Mapping[str, pd.DataFrame], twins_removed: int) -> Duplicates:
    rows = pd.concat([frame.assign(split=name) for name, frame in splits.items()], ignore_index=True)
    rows["group"] = text_keys(rows["text"])
    rows = rows[rows["group"].duplicated(keep=False)]
    rows = rows.assign(group=pd.factorize(rows["group"])[0]).sort_values("group", kind="stable")
    tested = rows["split"] == "test"
    return Duplicates(
        repeats=int(rows["group"].duplicated().sum()),
        conflicts=int((rows.groupby("group")["label"].nunique() > 1).sum()),
        twins_removed=twins_removed,
        across_splits=int(rows["group"][tested].isin(rows["group"][~tested]).sum()),
        rows=rows[["group", "split", "label", "text"]].reset_index(drop=True),
    )
