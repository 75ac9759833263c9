"""A drawing of one LSTM step."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lstm_lab.reporting.plot.style import COLOURS, GREY, new_figure, styled

Point = tuple[float, float]

_CELL_ROW, _MIDDLE_ROW, _GATE_ROW, _INPUT_ROW = 4.0, 2.95, 1.85, 0.7
_FORGET, _INPUT, _CANDIDATE, _OUTPUT, _SQUASH, _RIGHT = 2.6, 4.3, 6.0, 7.7, 9.0, 10.6
_BLUE, _ORANGE, _GREEN = COLOURS[:3]


@styled
def lstm_cell() -> Figure:
    """The cell runs along the top. Below it, three gates and a candidate read the same inputs."""
    figure = new_figure("One step of an LSTM", 9, 4.3)
    panel = figure.subplots()
    panel.set(xlim=(-0.9, 12), ylim=(-0.5, 4.75))
    panel.axis("off")
    _memory(panel)
    _gates(panel)
    return figure


def _memory(panel: Axes) -> None:
    _arrow(panel, [(0.6, _CELL_ROW), (_RIGHT, _CELL_ROW)], _BLUE, 3.5)
    _arrow(panel, [(_SQUASH, _CELL_ROW), (_SQUASH, _MIDDLE_ROW + 0.22)], _BLUE)
    _arrow(panel, [(_SQUASH, _MIDDLE_ROW), (_SQUASH, _GATE_ROW + 0.25)], _BLUE)
    _arrow(panel, [(_SQUASH, _GATE_ROW), (_RIGHT, _GATE_ROW)], "black")
    _node(panel, (_SQUASH, _MIDDLE_ROW), "tanh", _BLUE, "round")
    for place, sign, verb in [
        ((_FORGET, _CELL_ROW), "\N{MULTIPLICATION SIGN}", "keep"),
        ((_CANDIDATE, _CELL_ROW), "+", "write"),
        ((_CANDIDATE, _MIDDLE_ROW), "\N{MULTIPLICATION SIGN}", ""),
        ((_SQUASH, _GATE_ROW), "\N{MULTIPLICATION SIGN}", ""),
    ]:
        _node(panel, place, sign, "black", "circle")
        panel.text(place[0], place[1] + 0.38, verb, ha="center", style="italic")
    panel.text(_SQUASH, _GATE_ROW - 0.52, "show", ha="center", style="italic")
    _label(panel, (0.5, _CELL_ROW), "the cell so far\n$c_{t-1}$", "right")
    _label(panel, (_RIGHT + 0.1, _CELL_ROW), "the new cell\n$c_t$", "left")
    _label(panel, (_RIGHT + 0.1, _GATE_ROW), "the new state\n$h_t$", "left")


def _gates(panel: Axes) -> None:
    panel.plot([0.6, _OUTPUT], [_INPUT_ROW] * 2, color=GREY)
    _arrow(panel, [(1.5, 0.05), (1.5, _INPUT_ROW)], GREY)
    _label(panel, (0.5, _INPUT_ROW), "the state so far\n$h_{t-1}$", "right")
    _label(panel, (1.5, -0.15), "this token's vector $x_t$", "center")
    _arrow(panel, [(_FORGET, _GATE_ROW), (_FORGET, _CELL_ROW - 0.25)], _GREEN)
    _arrow(panel, [(_INPUT, _GATE_ROW), (_INPUT, _MIDDLE_ROW), (_CANDIDATE - 0.25, _MIDDLE_ROW)], _GREEN)
    _arrow(panel, [(_CANDIDATE, _GATE_ROW), (_CANDIDATE, _MIDDLE_ROW - 0.25)], _ORANGE)
    _arrow(panel, [(_CANDIDATE, _MIDDLE_ROW), (_CANDIDATE, _CELL_ROW - 0.25)], _ORANGE)
    _arrow(panel, [(_OUTPUT, _GATE_ROW), (_SQUASH - 0.25, _GATE_ROW)], _GREEN)
    for x, words, colour in [
        (_FORGET, "forget gate $f_t$\n0 to 1", _GREEN),
        (_INPUT, "input gate $i_t$\n0 to 1", _GREEN),
        (_CANDIDATE, "candidate $g_t$\n\N{MINUS SIGN}1 to 1", _ORANGE),
        (_OUTPUT, "output gate $o_t$\n0 to 1", _GREEN),
    ]:
        _arrow(panel, [(x, _INPUT_ROW), (x, _GATE_ROW - 0.4)], GREY)
        _node(panel, (x, _GATE_ROW), words, colour, "round")


def _arrow(panel: Axes, path: list[Point], colour: str, width: float = 1.8) -> None:
    panel.plot(*zip(*path[:-1], strict=True), color=colour, linewidth=width)
    look = {"arrowstyle": "-|>", "color": colour, "linewidth": width, "shrinkA": 0, "shrinkB": 0}
    panel.annotate("", path[-1], path[-2], arrowprops=look)


def _node(panel: Axes, place: Point, words: str, colour: str, shape: str) -> None:
    box = {"boxstyle": f"{shape},pad=0.3", "facecolor": "white", "edgecolor": colour, "linewidth": 1.5}
    size = 13 if shape == "circle" else 9.5
    panel.text(*place, words, ha="center", va="center", size=size, bbox=box, zorder=5, parse_math=True)


def _label(panel: Axes, place: Point, words: str, side: str) -> None:
    panel.text(*place, words, ha=side, va="center", parse_math=True)
