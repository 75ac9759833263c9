"""A full set of checked settings, with each "auto" sized to the data, and the named presets."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from lstm_lab.errors import SettingError
from lstm_lab.model.architecture import Architecture
from lstm_lab.support import checks
from lstm_lab.text import TextSettings
from lstm_lab.training.groups import TECHNIQUES_OFF, RowUse, Selection, Steps, Techniques
from lstm_lab.training.vector_file import vector_width

AUTO = "auto"
GROUPS = (TextSettings, Architecture, Techniques, Steps, Selection, RowUse)
ENCODER = "Xenova/all-MiniLM-L6-v2"
PRESETS: dict[str, dict[str, Any]] = {
    "pretrained": {"encoder": ENCODER, "ngram_shortcut": True},
    "distilled": {"encoder": ENCODER, "distil": True},
    "thorough": {
        "max_length": 1000,
        "units": (80,),
        "epochs": 10,
        "adversarial": 0.05,
        "self_training": 1.0,
        "ngram_shortcut": False,
    },
}
_LITTLE_TEXT = 2_000_000  # bytes
_MANY_ROWS = 100_000  # from here on, a network overfits little and needs no help
_TOKENS_TO_READ = 30_000_000  # in all epochs together: about three minutes on two cores
_BYTES_PER_WORD = 4.5
_FEWEST_STEPS = 240
_FEWEST_ENCODED_STEPS = 400


@dataclass(frozen=True)
class Recipe:
    text: TextSettings
    architecture: Architecture
    techniques: Techniques
    steps: Steps
    selection: Selection
    row_use: RowUse
    build: Callable[[int, int], Any] | None
    automatic: tuple[str, ...]  # the settings that were "auto"

    @classmethod
    def sized(
        cls,
        settings: Mapping[str, Any],
        texts: Sequence[str] = ("",),
        unlabelled: int = 0,
        several: bool = False,
    ) -> Self:
        """From TextClassifier's settings, its training texts, and the number of unlabelled ones.

        `several` says that a text may have several labels.
        """
        build = settings["build"]
        if build is not None and not callable(build):
            raise SettingError(f"build must be a Python function, not {build!r}.")
        automatic = tuple(
            name for name in _SIZED if isinstance(settings[name], str) and settings[name] == AUTO
        )
        placeholders = {name: _SIZED[name] for name in automatic}
        draft = cls._checked({**settings, **placeholders}, automatic)
        _check_transfer(draft)
        if draft.architecture.encoder and not draft.techniques.distil:
            return cls._checked({**settings, **_choose_for_encoder(draft, len(texts))}, automatic)
        return cls._checked({**settings, **_choose(draft, texts, unlabelled, several)}, automatic)

    @classmethod
    def _checked(cls, settings: Mapping[str, Any], automatic: tuple[str, ...]) -> Self:
        groups: list[Any] = [checks.group_from(group, settings) for group in GROUPS]
        return cls(*groups, build=settings["build"], automatic=automatic)  # type: ignore[misc]

    def plain(self) -> dict[str, Any]:
        """Every setting as a plain value."""
        groups: list[Any] = [
            self.architecture,
            self.text,
            self.techniques,
            self.steps,
            self.selection,
            self.row_use,
        ]
        settings = {name: value for group in groups for name, value in asdict(group).items()}
        return settings | {"build": self.build is not None}


# The settings that may be "auto", each with a valid value that stands in while the others are checked.
_SIZED: dict[str, Any] = {
    **{name: TECHNIQUES_OFF[name] for name in ("vectors", "adversarial", "ngram_shortcut")},
    "tokens": "word",
    "embedding_dim": 1,
    "input_dropout": 0.0,
    "self_training": 0.0,
    "learning_rate": 1.0,
    "epsilon": None,
    "batch_size": 1,
    "epochs": 1,
}


def guessed_rows(self_training: float, labelled: int, unlabelled: int) -> int:
    """How many unlabelled texts join each epoch."""
    return min(math.ceil(self_training * labelled), unlabelled)


def _choose(draft: Recipe, texts: Sequence[str], unlabelled: int, several: bool) -> dict[str, Any]:
    """A value for each automatic setting. Later choices depend on earlier ones."""
    chosen, vector_file = draft.plain(), draft.techniques.vector_file

    def choose(name: str, value: Any) -> None:
        if name in draft.automatic:
            chosen[name] = value

    sizes = [len(text.encode("utf-8", "replace")) for text in texts]
    little, helped = sum(sizes) < _LITTLE_TEXT, not draft.build and len(texts) < _MANY_ROWS
    scarce = little or (several and sum(sizes) < 5 * _LITTLE_TEXT)  # most of several labels have few rows
    choose("tokens", "piece" if scarce and not draft.build and not vector_file else "word")
    choose("vectors", "random" if draft.build else "corpus")
    choose("embedding_dim", 128 if helped and not little else 64)
    if vector_file:
        chosen["embedding_dim"] = _width_of_file(draft)
    choose("learning_rate", 3e-3 if chosen["vectors"] == "random" else 1.3e-2 if little else 6e-3)
    choose("epsilon", None if chosen["vectors"] == "random" else 1e-4)
    choose("input_dropout", (0.3 if little else 0.15) if helped else 0.0)
    choose("adversarial", 0.035 if helped and not little else 0.0)
    choose("ngram_shortcut", helped)

    per_token = _BYTES_PER_WORD if draft.text.of_words else 1
    tokens = sum(min(size / per_token + 1, draft.text.max_length or math.inf) for size in sizes)
    # Guessed labels double an epoch, and pay only where that leaves time for enough of them.
    choose("self_training", 1.0 if 16 * tokens <= _TOKENS_TO_READ else 0.0)
    if draft.techniques.distil:  # every text that the teacher labelled, in each epoch
        choose("self_training", unlabelled / len(texts))
    rows = len(texts) + guessed_rows(chosen["self_training"], len(texts), unlabelled)
    usual, fewest = 32 if rows < 2000 else 64, _FEWEST_STEPS
    if chosen["vectors"] == "random" and little:  # from nothing, a network needs more and smaller steps
        usual, fewest = usual // 2, 600
    choose("batch_size", min(max(2 ** round(math.log2(rows / 1000)), usual), 512))
    enough = min(
        max(fewest // math.ceil(rows / chosen["batch_size"]), 8 if several else 6 if little else 5), 40
    )
    choose("epochs", min(enough, max(round(_TOKENS_TO_READ / (tokens * rows / len(texts))), 2)))
    return {name: chosen[name] for name in draft.automatic}


def _choose_for_encoder(draft: Recipe, rows: int) -> dict[str, Any]:
    """The states already hold what the other techniques would add. `embedding_dim` is set by the encoder."""
    chosen = {
        **_SIZED,
        "input_dropout": 0.25,
        "learning_rate": 4e-3,
        "batch_size": 32 if rows < 30_000 else 64,
    }
    size = chosen["batch_size"] if "batch_size" in draft.automatic else draft.steps.batch_size
    chosen["epochs"] = min(max(_FEWEST_ENCODED_STEPS // math.ceil(rows / size), 4), 40)
    return {name: chosen[name] for name in draft.automatic}


def _check_transfer(draft: Recipe) -> None:
    encoder, techniques = draft.architecture.encoder, draft.techniques
    if techniques.distil and not encoder:
        raise SettingError('distil needs an encoder for its teacher. Use preset("distilled").')
    if encoder and not techniques.distil:
        clashes = [
            name
            for name in ("vectors", "adversarial", "self_training")
            if getattr(techniques, name) != TECHNIQUES_OFF[name]
        ]
        if clashes := clashes + ["build"] * bool(draft.build):
            raise SettingError(
                f"With an encoder, its states replace the token vectors: leave out {clashes[0]}."
            )


def _width_of_file(draft: Recipe) -> int:
    if draft.text.tokens == "piece":
        raise SettingError("A vector file holds whole words, not pieces. Leave tokens 'auto'.")
    path, asked = draft.techniques.vector_file, draft.architecture.embedding_dim
    assert path
    width = vector_width(path)
    if "embedding_dim" not in draft.automatic and asked != width:
        raise SettingError(
            f"The vectors in {path} are {width} wide, not {asked}: leave embedding_dim 'auto'."
        )
    return width
