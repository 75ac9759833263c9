"""One bar in the terminal for a running notebook, fed by the bars that its cells draw."""

import html
import re
from typing import Any

from tqdm import tqdm

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_METER = re.compile(r"(?P<done>\d+)/(?P<total>[1-9]\d*)\s\[[\d:]+<(?P<left>[\d:?]+)")
_TITLE = re.compile(r"(.*?)(?:: +\d+%| )\|")
# A text bar redraws its line after a carriage return, and may end by blanking it.
_REDRAW = re.compile(r"\r[^\r\n]*\[[\d:]+[<,][^\r\n]*\n?|\r +\r?$")


class LiveBar:
    """Follows a cell's own tqdm bar while there is one, and the count of cells otherwise."""

    def __init__(self, name: str, cells: int) -> None:
        self.cells = cells
        self.position = ""
        layout = "{desc} |{bar:12}| {elapsed}{postfix}"
        self.bar = tqdm(desc=name, total=1, bar_format=layout, leave=False, disable=None, dynamic_ncols=True)

    def begin_cell(self, index: int) -> None:
        self.position = f"cell {index + 1}/{self.cells}"
        self._draw(index / self.cells, self.position)

    def absorb(self, message: dict[str, Any]) -> bool:
        """Take progress out of a kernel's message. True if nothing is left for the notebook to keep."""
        kind, content = message["msg_type"], message["content"]
        if kind == "stream" and content["name"] == "stderr":
            for line in _REDRAW.findall(content["text"]):
                self._follow(line.strip())
            content["text"] = _REDRAW.sub("", content["text"])
            return not content["text"].strip()
        if kind == "update_display_data":  # training's bar, which a summary replaces at the end
            return self._follow(content["data"].get("text/plain", ""))
        if kind == "comm_msg":
            self._follow(html.unescape(str(content["data"].get("state", {}).get("value", ""))))
        return kind in ("display_data", "execute_result") and _WIDGET_VIEW in content["data"]

    def close(self) -> None:
        self.bar.close()

    def _follow(self, text: str) -> bool:
        if meter := _METER.search(text):
            task = f" for {title[1]}" if (title := _TITLE.match(text)) else ""
            self._draw(
                int(meter["done"]) / int(meter["total"]), f"{self.position}, {meter['left']} left{task}"
            )
        return bool(meter)

    def _draw(self, share: float, note: str) -> None:
        self.bar.n = min(share, 1)
        self.bar.set_postfix_str(note)
