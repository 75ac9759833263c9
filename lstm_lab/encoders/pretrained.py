"""A frozen encoder. It is an ONNX graph and a tokenizer.json, and no code."""

import hashlib
import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from lstm_lab.errors import DataError, SettingError
from lstm_lab.text import Sequences

_WINDOWS = (256, 128, 64, 32, 16, 8)  # attention takes time by the square, so none is wider
_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_WHOLE_SIGNS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL SYLLABLE", "THAI")  # one of these is a fair token


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """`origin` is the hub's name for it, with its `revision`, or a folder's path."""

    origin: str
    revision: str | None
    graph: bytes
    tokenizer_json: bytes

    @cached_property
    def checksum(self) -> str:
        parts = (hashlib.sha256(part).digest() for part in (self.graph, self.tokenizer_json))
        return hashlib.sha256(b"".join(parts)).hexdigest()

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """By the encoder's own ids."""
        spellings = {number: token for token, number in self._tokenizer.get_vocab().items()}
        return tuple(spellings.get(number) or f"[{number}]" for number in range(max(spellings) + 1))

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that it expects before a text, and after it."""
        bare, framed = self.ids(["a"]).ids.tolist(), list(self._tokenizer.encode("a").ids)
        start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
        return framed[:start], framed[start + len(bare) :]

    @cached_property
    def filler(self) -> int:
        """The id that stands for a text without tokens."""
        return int(np.append(self.ids(["."]).ids, 0)[-1])

    @cached_property
    def window(self) -> int:
        """How many of a text's tokens it reads at once. Trying is surer than the files that state it."""
        for size in _WINDOWS:
            with suppress(Exception):  # ONNX Runtime's errors share no other base
                self.run(self._probe(room := size - sum(map(len, self.frame))))
                return room
        raise self._unusable(f"it cannot read {_WINDOWS[-1]} tokens")

    @cached_property
    def width(self) -> int:
        try:
            return self.run(self._probe(1)).shape[1]
        except SettingError:
            raise
        except Exception as error:
            raise self._unusable(error) from error

    def ids(self, texts: list[str]) -> Sequences:
        """Without special tokens, so a row may be empty."""
        rows = [row.ids for row in self._tokenizer.encode_batch(texts, add_special_tokens=False)]
        return Sequences(np.fromiter(chain(*rows), np.int32), np.fromiter(map(len, rows), np.int32))

    def run(self, pieces: Sequences) -> np.ndarray:
        """[tokens, width] the states of rows that fit the window, on the calling thread."""
        (before, after), lengths = self.frame, pieces.lengths[:, None]
        ids = np.pad(pieces.padded(), ((0, 0), (len(before), len(after))))
        places = np.arange(ids.shape[1]) - len(before)
        ids[:, : len(before)] = before
        np.put_along_axis(ids, len(before) + lengths + np.arange(len(after)), np.array([after], int), axis=1)
        given = {"input_ids": ids, "attention_mask": places < lengths + len(after), "token_type_ids": 0 * ids}
        feed = {each.name: given[each.name].astype(each.type[7:-1]) for each in self._session.get_inputs()}
        return self._session.run([self.output], feed)[0][(places >= 0) & (places < lengths)]

    @cached_property
    def output(self) -> str:
        """The name of the graph's states."""
        names = [each.name for each in self._session.get_outputs() if len(each.shape) in (0, 3)]
        if not names:
            raise self._unusable("it gives no state for each token")
        return "last_hidden_state" if "last_hidden_state" in names else names[0]

    def check_script(self, texts: list[str]) -> None:
        """Refuse texts that it mostly does not know, or has to spell out in foreign letters."""
        sample = [text[:1000] for text in texts[:: len(texts) // 1000 + 1]]
        numbers, counts = np.unique(self.ids(sample).ids, return_counts=True)
        model = json.loads(self.tokenizer_json)["model"]
        unknown = self.tokens[model["unk_id"]] if model.get("unk_id") is not None else model.get("unk_token")
        tokens = [self.tokens[number] for number in numbers]
        lost = counts[np.array([token == unknown or _is_spelt(token) for token in tokens], bool)].sum()
        letters = [sign for sign in "".join(sample) if sign.isalpha()]
        if lost > 0.4 * counts.sum() and 2 * sum(not sign.isascii() for sign in letters) > len(letters):
            raise DataError(
                f"The encoder {self.origin} cannot read {lost / counts.sum():.0%} of these texts: "
                "it does not know their script. Choose a multilingual encoder, or train without one."
            )

    def plain_tokenizer(self) -> dict[str, Any]:
        """Its tokenizer.json without padding and truncation. To it, a "[SEP]" in a text is only text."""
        described = json.loads(self.tokenizer_json)
        known = len(described["model"]["vocab"])
        added = [
            each for each in described.get("added_tokens", []) if not each["special"] or each["id"] >= known
        ]
        return described | {"padding": None, "truncation": None, "added_tokens": added}

    @cached_property
    def _tokenizer(self) -> Any:
        import tokenizers

        try:
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(self.plain_tokenizer()))
        except Exception as error:  # it raises plain exceptions
            raise self._unusable(f"its tokenizer.json is damaged ({error})") from error
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # callers bring their own threads
        try:
            session = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise self._unusable(error) from error
        if extra := {each.name for each in session.get_inputs()} - _INPUTS:
            raise self._unusable(f"it asks for the input {min(extra)!r}")
        return session

    def _probe(self, length: int) -> Sequences:
        return Sequences(np.full(length, self.filler, np.int32), np.array([length], np.int32))

    def _unusable(self, cause: object) -> SettingError:
        return SettingError(
            f"{self.origin} is no usable encoder: {' '.join(str(cause).split()):.200}. It takes one "
            "ONNX file, from input_ids to a state for each token."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("origin", "revision", "graph", "tokenizer_json")}


def _is_spelt(token: str) -> bool:
    letter = token.removeprefix("##").removeprefix("\u2581")
    foreign = len(letter) == 1 and letter.isalpha() and not letter.isascii()
    return foreign and not unicodedata.name(letter, "").startswith(_WHOLE_SIGNS)
