"""An architecture as the Keras that a person would write for it."""

import inspect
import textwrap
from typing import Any

from lstm_lab.errors import SettingError
from lstm_lab.model.architecture import Architecture

_WIDEST = 108


class Code(str):
    """Python source. It shows as code in a notebook, and runs with `exec`."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        fence = "`" * (self.count("`") + 3)  # longer than any run of them in a user's own function
        return f"{fence}python\n{self}{fence}"


def keras_code(architecture: Architecture, remark: str = "", several: bool = False) -> Code:
    """Defines build(vocab_size, n_classes). Each line's comment is the shape of what it gives."""
    lines = [('ids = keras.Input((None,), dtype="int32")', "[texts, steps]")]
    lines += _recurrent_part(architecture) + _head(architecture, several)
    room = _WIDEST - 8 - max(len(note) for _, note in lines)
    column = max(len(code) for code, note in lines if note and len(code) <= room)
    body = [
        f"{code:{column}}  # {note}"
        if note and len(code) <= column
        else f"# {note}\n    {code}"
        if note
        else code
        for code, note in lines
    ]
    opening = "import keras\nfrom keras import layers\n\n\ndef build(vocab_size, n_classes):"
    return Code("\n    ".join([opening, *[f"# {remark}"] * bool(remark), *body]) + "\n")


def source_of(build: Any) -> Code:
    try:
        return Code(textwrap.dedent(inspect.getsource(build)))
    except (OSError, TypeError) as error:
        raise SettingError(
            "The source of this build function is not at hand. See network_.summary()."
        ) from error


def _recurrent_part(architecture: Architecture) -> list[tuple[str, str]]:
    width, pooling = architecture.embedding_dim, architecture.pooling
    # Keras loses the mask after a recurrent layer, so with anything above one it is passed by hand.
    by_hand = len(architecture.units) > 1 or pooling != "last"
    lines = [("mask = keras.ops.not_equal(ids, 0)", "False on padding")] * by_hand
    masking = "" if by_hand else ", mask_zero=True"
    lines.append((f"x = layers.Embedding(vocab_size, {width}{masking})(ids)", f"[texts, steps, {width}]"))
    lines += _dropout(architecture.embedding_dropout)
    for depth, units in enumerate(architecture.units, start=1):
        every_step = depth < len(architecture.units) or pooling != "last"
        rates = {"dropout": architecture.input_dropout, "recurrent_dropout": architecture.recurrent_dropout}
        options = [
            f"{name}={value}" for name, value in (rates | {"return_sequences": every_step}).items() if value
        ]
        layer = f"layers.{architecture.layer_name}({', '.join([str(units), *options])})"
        if architecture.bidirectional:
            lines.append((f"reader = {layer}", ""))
            layer = "layers.Bidirectional(reader)"
        width = units * len(architecture.directions)
        lines.append(
            (f"x = {layer}(x{', mask=mask' * by_hand})", f"[texts, {'steps, ' * every_step}{width}]")
        )
    if pooling == "max":
        lines.append(
            ("x = keras.ops.where(keras.ops.expand_dims(mask, -1), x, -1.0)", "so padding never wins")
        )
        lines.append(("x = layers.GlobalMaxPooling1D()(x)", f"[texts, {width}]"))
    elif pooling == "mean":
        lines.append(("x = layers.GlobalAveragePooling1D()(x, mask=mask)", f"[texts, {width}]"))
    return lines


def _head(architecture: Architecture, several: bool) -> list[tuple[str, str]]:
    lines = []
    for units in architecture.dense_units:
        lines += _dropout(architecture.dropout)
        lines.append((f'x = layers.Dense({units}, activation="relu")(x)', f"[texts, {units}]"))
    lines += _dropout(architecture.dropout)
    sigmoid = 'x = layers.Dense(1, activation="sigmoid")(x)', "[texts, 1]"
    softmax = 'x = layers.Dense(n_classes, activation="softmax")(x)', "[texts, n_classes]"
    if several:
        lines.append((softmax[0].replace("softmax", "sigmoid"), softmax[1]))
    elif architecture.output == "auto":
        lines += [("if n_classes == 2:", ""), _indented(*sigmoid), ("else:", ""), _indented(*softmax)]
    else:
        lines.append(sigmoid if architecture.output == "sigmoid" else softmax)
    return [*lines, ("return keras.Model(ids, x)", "")]


def _dropout(rate: float) -> list[tuple[str, str]]:
    return [(f"x = layers.Dropout({rate})(x)", "")] if rate else []


def _indented(code: str, note: str) -> tuple[str, str]:
    return f"    {code}", note
