"""One bar in the terminal for a running notebook, fed by the bars that its cells draw."""

import html
import re
from typing import Any

from tqdm import tqdm

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_METER = re.compile(r"(?P<done>[\d.]+)/(?P<total>[\d.]+).*?\[[\d:]+<(?P<left>[\d:]+)")
# A text bar redraws its line after a carriage return, and may end by blanking it.
_REDRAW = re.compile(r"\r[^\r\n]*\[[\d:]+[<,][^\r\n]*\n?|\r +\r?$")


class LiveBar:
    """Follows a cell's own tqdm bar while there is one, and the count of cells otherwise."""

    def __init__(self, name: str, cells: int) -> None:
        self.cells = cells
        self.cell = 0
        layout = "{desc} |{bar}| {elapsed}{postfix}"
        self.bar = tqdm(desc=name, total=1, bar_format=layout, leave=False, disable=None, dynamic_ncols=True)

    def begin_cell(self, index: int) -> None:
        self.cell = index
        self._draw(0, "")

    def absorb(self, message: dict[str, Any]) -> bool:
        """Take progress out of a kernel's message. True if nothing is left for the notebook to keep."""
        kind, content = message["msg_type"], message["content"]
        if kind == "stream" and content["name"] == "stderr":
            for line in _REDRAW.findall(content["text"]):
                self._follow(line)
            content["text"] = _REDRAW.sub("", content["text"])
            return not content["text"].strip()
        if kind == "comm_msg":
            self._follow(html.unescape(str(content["data"].get("state", {}).get("value", ""))))
        return kind in ("display_data", "execute_result") and _WIDGET_VIEW in content["data"]

    def close(self) -> None:
        self.bar.close()

    def _follow(self, text: str) -> None:
        if meter := _METER.search(text):
            self._draw(float(meter["done"]) / float(meter["total"]), f", {meter['left']} left in it")

    def _draw(self, share_of_cell: float, note: str) -> None:
        self.bar.n = (self.cell + min(share_of_cell, 1)) / self.cells
        self.bar.set_postfix_str(f"cell {self.cell + 1} of {self.cells}{note}")
