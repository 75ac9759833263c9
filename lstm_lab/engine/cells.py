"""One time step of each cell type, forwards and backwards, for one row of the batch.

Every argument is a small matrix with one column per unit:
  x       the token's projection, a row per gate, in Keras's order
  u       the previous state's projection, likewise
  state   row 0 is h and row 1 is the LSTM's c; going backwards, their gradients
  saved   what the backward step needs; that step overwrites it with the gradients of x and u
"""

from typing import Any, NamedTuple

from lstm_lab.engine.buffers import Floats
from lstm_lab.engine.jit import inline
from lstm_lab.engine.lanes import LANES, if_less, load, store


class Cell(NamedTuple):
    code: int
    gates: int
    saved_rows: int
    u_gradient_row: int  # where the gradient of u starts in `saved`; that of x starts at row 0
    parts: tuple[str, ...]  # what the first rows of `saved` are called, after the forward step


_RNN, _LSTM, _GRU = range(3)
_LSTM_PARTS = ("input", "forget", "candidate", "output", "previous cell")
CELLS = {  # by the setting `cell`
    "rnn": Cell(_RNN, gates=1, saved_rows=1, u_gradient_row=0, parts=()),
    "lstm": Cell(_LSTM, gates=4, saved_rows=5, u_gradient_row=0, parts=_LSTM_PARTS),
    "gru": Cell(_GRU, gates=3, saved_rows=6, u_gradient_row=3, parts=("update", "reset", "candidate")),
}


@inline
def step_forward(code: int, x: Floats, u: Floats, state: Floats, saved: Floats) -> None:
    if code == _LSTM:
        _lstm_forward(x, u, state, saved)
    elif code == _GRU:
        _gru_forward(x, u, state, saved)
    else:
        _rnn_forward(x, u, state, saved)


@inline
def step_backward(code: int, state: Floats, saved: Floats) -> None:
    """Leaves in `state` the gradient that reaches the previous step other than through u."""
    if code == _LSTM:
        _lstm_backward(state, saved)
    elif code == _GRU:
        _gru_backward(state, saved)
    else:
        _rnn_backward(state, saved)


@inline
def _scaled_tanh(x: Any, k: float) -> Any:
    """k * tanh(k * x), by a minimax rational fit that is exact to float32 rounding. NaN passes through.

    k is a constant, so the compiler folds its powers into the coefficients.
    """
    limit, k2 = 8.5 / k, k * k
    k4, k6, k8 = k2 * k2, k2 * k2 * k2, k2 * k2 * k2 * k2
    x = if_less(x, -limit, -limit, x)
    x = if_less(limit, x, limit, x)
    s = x * x
    above = (1.433264756e-08 * k8 * k2 * s + 2.129913350e-05 * k8) * s + 3.537064033e-03 * k6
    above = (above * s + 1.341584744e-01 * k4) * s + k2
    below = (8.171740607e-07 * k8 * s + 3.353748160e-04 * k6) * s + 2.603443649e-02 * k4
    below = (below * s + 4.674917369e-01 * k2) * s + 1.0
    return x * above / below


@inline
def _tanh(x: Any) -> Any:
    return _scaled_tanh(x, 1.0)


@inline
def sigmoid(x: Any) -> Any:
    return _scaled_tanh(x, 0.5) + 0.5


@inline
def _rnn_forward(x: Floats, u: Floats, state: Floats, saved: Floats) -> None:
    for j in range(0, state.shape[1], LANES):
        h = _tanh(load(x, 0, j) + load(u, 0, j))
        store(state, 0, j, h)
        store(saved, 0, j, h)


@inline
def _rnn_backward(state: Floats, saved: Floats) -> None:
    for j in range(0, state.shape[1], LANES):
        h = load(saved, 0, j)
        store(saved, 0, j, load(state, 0, j) * (1.0 - h * h))
        store(state, 0, j, 0.0)


@inline
def _lstm_forward(x: Floats, u: Floats, state: Floats, saved: Floats) -> None:
    # Two short loops: in one long one, the CPU would wait on the chain from gates to c to h.
    for j in range(0, state.shape[1], LANES):
        store(saved, 0, j, sigmoid(load(x, 0, j) + load(u, 0, j)))
        store(saved, 1, j, sigmoid(load(x, 1, j) + load(u, 1, j)))
        store(saved, 2, j, _tanh(load(x, 2, j) + load(u, 2, j)))
        store(saved, 3, j, sigmoid(load(x, 3, j) + load(u, 3, j)))
    for j in range(0, state.shape[1], LANES):
        previous_c = load(state, 1, j)
        c = load(saved, 1, j) * previous_c + load(saved, 0, j) * load(saved, 2, j)
        store(saved, 4, j, previous_c)
        store(state, 1, j, c)
        store(state, 0, j, load(saved, 3, j) * _tanh(c))


@inline
def _lstm_backward(state: Floats, saved: Floats) -> None:
    for j in range(0, state.shape[1], LANES):
        write, keep, candidate = load(saved, 0, j), load(saved, 1, j), load(saved, 2, j)
        show, previous_c = load(saved, 3, j), load(saved, 4, j)
        tanh_c = _tanh(keep * previous_c + write * candidate)
        dh = load(state, 0, j)
        dc = load(state, 1, j) + dh * show * (1.0 - tanh_c * tanh_c)
        store(saved, 0, j, dc * candidate * write * (1.0 - write))
        store(saved, 1, j, dc * previous_c * keep * (1.0 - keep))
        store(saved, 2, j, dc * write * (1.0 - candidate * candidate))
        store(saved, 3, j, dh * tanh_c * show * (1.0 - show))
        store(state, 0, j, 0.0)
        store(state, 1, j, dc * keep)


@inline
def _gru_forward(x: Floats, u: Floats, state: Floats, saved: Floats) -> None:
    for j in range(0, state.shape[1], LANES):
        store(saved, 0, j, sigmoid(load(x, 0, j) + load(u, 0, j)))
        store(saved, 1, j, sigmoid(load(x, 1, j) + load(u, 1, j)))
    for j in range(0, state.shape[1], LANES):
        keep, recalled, previous_h = load(saved, 0, j), load(u, 2, j), load(state, 0, j)
        candidate = _tanh(load(x, 2, j) + load(saved, 1, j) * recalled)
        store(saved, 2, j, candidate)
        store(saved, 3, j, recalled)
        store(saved, 4, j, previous_h)
        store(state, 0, j, keep * previous_h + (1.0 - keep) * candidate)


@inline
def _gru_backward(state: Floats, saved: Floats) -> None:
    for j in range(0, state.shape[1], LANES):
        keep, reset, candidate = load(saved, 0, j), load(saved, 1, j), load(saved, 2, j)
        recalled, previous_h, dh = load(saved, 3, j), load(saved, 4, j), load(state, 0, j)
        d_keep = dh * (previous_h - candidate) * keep * (1.0 - keep)
        d_candidate = dh * (1.0 - keep) * (1.0 - candidate * candidate)
        d_reset = d_candidate * recalled * reset * (1.0 - reset)
        for row, gradient in enumerate((d_keep, d_reset, d_candidate, d_keep, d_reset, d_candidate * reset)):
            store(saved, row, j, gradient)
        store(state, 0, j, dh * keep)
