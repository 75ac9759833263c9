"""The table of a comparison, narrow enough for a notebook's page."""

from html import escape

import pandas as pd


def compact_html(table: pd.DataFrame) -> str:
    """From `Runs.table`. Accuracies are percentages, with their standard deviation if there were several."""

    def spelt(column: str, layout: str) -> pd.Series:
        values = table.get(column, pd.Series(index=table.index, dtype=float))
        return values.map(lambda value: "" if pd.isna(value) else layout.format(value))

    def points(column: str) -> pd.Series:
        return spelt(column, " ± {:.1%}").str.removesuffix("%")

    columns = {
        "runs": spelt("runs", "{}"),
        "train": spelt("train_accuracy", "{:.1%}"),
        "validation": spelt("validation_accuracy", "{:.1%}") + points("validation_sd"),
        "test": spelt("test_accuracy", "{:.1%}") + points("test_sd"),
        "95% interval": spelt("test_low", "{:.1%}") + spelt("test_high", " to {:.1%}"),
        "test F1": spelt("test_f1", "{:.3f}"),
        "test micro-F1": spelt("test_micro_f1", "{:.3f}"),
        "seconds": spelt("seconds", "{:.1f}"),
        "note": table["status"].str.removeprefix("ok").str.removeprefix(": "),
    }
    shown = pd.DataFrame({name: cells for name, cells in columns.items() if cells.any()})
    heading = f"<p>Accuracy on {escape(str(table.columns.name))}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{shown.rename_axis(None).to_html()}</div>'
