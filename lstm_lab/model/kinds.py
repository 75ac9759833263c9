"""The three kinds of trained model. Each is plain data, and turns into JSON and named arrays and back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from lstm_lab.encoders.pretrained import Encoder
from lstm_lab.encoders.readers import EncoderTokenizer, StateReader
from lstm_lab.model.architecture import Architecture
from lstm_lab.model.linear_table import LinearTable, MeanState
from lstm_lab.model.network import Network
from lstm_lab.model.ngram_table import NGramTable
from lstm_lab.model.targets import Targets
from lstm_lab.support import checks
from lstm_lab.text import Sequences, TextSettings, Tokenizer
from lstm_lab.text.strings import in_chunks
from lstm_lab.text.terms import TermCounter
from lstm_lab.text.tokenizer import RESERVED_TOKENS

Arrays = Mapping[str, np.ndarray]
Json = dict[str, Any]
_PARTNER = "partner."


@dataclass(frozen=True, eq=False)
class _Trained:
    """`record` says how the model came about: its `settings`, its `source`, and a network's history."""

    targets: Targets
    temperature: Any  # what calibration divides the logits by; with several labels, an array
    record: Json

    def describe(self) -> Json:
        return {
            "classes": self.targets.as_json(),
            "temperature": np.asarray(self.temperature).tolist(),
            "record": self.record,
        }

    @staticmethod
    def _common(saved: Json) -> tuple[Targets, Any, Json]:
        temperature = np.array(given) if isinstance(given := saved["temperature"], list) else given
        return Targets.from_json(saved["classes"]), temperature, saved["record"]

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        return self.targets.probabilities(self.targets.logits_by_class(logits / np.float64(self.temperature)))


@dataclass(frozen=True, eq=False)
class _OfTokens(_Trained):
    tokenizer: Tokenizer

    def knows(self, texts: list[str]) -> np.ndarray:
        return self.tokenizer.knows(texts)

    def describe(self) -> Json:
        text = asdict(self.tokenizer.settings) | {"edition": self.tokenizer.edition}
        vocabulary = None if isinstance(self.tokenizer, StateReader) else self.tokenizer.vocabulary
        return super().describe() | {"text": text, "vocabulary": vocabulary}

    @staticmethod
    def _tokenizer(saved: Json, encoder: Encoder | None = None) -> Tokenizer:
        settings = asdict(checks.group_from(TextSettings, saved["text"])) | {
            "edition": saved["text"]["edition"]
        }
        if encoder is None:
            return Tokenizer(saved["vocabulary"], **settings)
        if saved["vocabulary"] is None:
            return StateReader(encoder, **settings)
        return EncoderTokenizer(encoder, saved["vocabulary"], **settings)


@dataclass(frozen=True, eq=False)
class NetworkModel(_OfTokens):
    """A recurrent network, whose logits are blended with `share` of a shortcut's if it has one."""

    kind: ClassVar[str] = "network"
    network: Network
    shortcut: "NGramTable | Partners | None" = None
    share: float = 0.0

    @property
    def encoder(self) -> Encoder | None:
        return self.tokenizer.encoder if isinstance(self.tokenizer, StateReader) else None

    def probabilities(self, texts: list[str]) -> np.ndarray:
        return self.with_own_logits(texts)[0]

    def calibrated_alone(self, own: np.ndarray) -> np.ndarray:
        """The recurrent network's logits by class. A blend of several labels has calibrated them."""
        temperature = 1 if self.targets.several and self.shortcut else self.temperature
        return self.targets.logits_by_class(own / np.float64(temperature))

    def with_own_logits(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and the logits of the recurrent network alone."""
        parts = [
            self.logits(self.tokenizer.encode(each))
            for each in (in_chunks(texts) if self.encoder else [texts])
        ]
        blended, own = np.concatenate(parts, axis=1) if parts[1:] else parts[0]
        return self._probabilities(blended), own

    def logits(self, rows: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """Before calibration: the blend's, and those of the recurrent network alone."""
        own = self.network.logits(rows)
        return (1 - self.share) * own + self.share * self.shortcut.logits(rows) if self.shortcut else own, own

    def describe(self) -> Json:
        shortcut = self.shortcut and self.shortcut.describe()
        own = {"architecture": asdict(self.network.architecture), "shortcut": shortcut, "share": self.share}
        return own | super().describe()

    def arrays(self) -> Arrays:
        return {**self.network.weights, **(self.shortcut.arrays() if self.shortcut else {})}

    @classmethod
    def restore(cls, saved: Json, arrays: Arrays, encoder: Encoder | None = None) -> Self:
        architecture, tokenizer = (
            checks.group_from(Architecture, saved["architecture"]),
            cls._tokenizer(saved, encoder),
        )
        network = Network(architecture, {name: arrays[name] for name in architecture.weight_names})
        shortcut: Any = saved["shortcut"]
        if shortcut and architecture.encoder:
            own = {
                name.removeprefix(_PARTNER): each
                for name, each in arrays.items()
                if name.startswith(_PARTNER)
            }
            partner = cls.restore(shortcut["partner"], own, encoder)
            shortcut = Partners(MeanState(arrays["mean_state"]), partner, shortcut["share"])
        elif shortcut:
            table = LinearTable.from_arrays(arrays, "shortcut")
            shortcut = NGramTable(**shortcut, keys=arrays["shortcut.keys"], table=table)
        return cls(*cls._common(saved), tokenizer, network, shortcut, saved["share"])


@dataclass(frozen=True, eq=False)
class Partners:
    """An encoder's shortcut: a linear model of a text's mean state, and `share` of an ordinary network.

    That `partner` learns its own vectors for the encoder's tokens, so one tokenizer serves all three.
    """

    linear: MeanState
    partner: NetworkModel
    share: float

    def logits(self, rows: Any) -> np.ndarray:
        return (1 - self.share) * self.linear.logits(rows.means()) + self.share * self.partner_logits(rows)

    def partner_logits(self, rows: Sequences) -> np.ndarray:
        return (
            self.partner.logits(Sequences(self.partner_ids[rows.tokens], rows.lengths))[0]
            / self.partner.temperature
        )

    @cached_property
    def partner_ids(self) -> np.ndarray:
        """For each id of a StateReader."""
        tokenizer = self.partner.tokenizer
        assert isinstance(tokenizer, EncoderTokenizer)
        return tokenizer.numbers([*RESERVED_TOKENS, *tokenizer.encoder.tokens])

    def shifted(self, offsets: np.ndarray) -> Self:
        return replace(self, linear=self.linear.shifted(offsets / (1 - self.share)))

    def describe(self) -> Json:
        return {"share": self.share, "partner": self.partner.describe()}

    def arrays(self) -> Arrays:
        own = {_PARTNER + name: array for name, array in self.partner.arrays().items()}
        return {"mean_state": self.linear.weights, **own}


@dataclass(frozen=True, eq=False)
class OwnModel(_OfTokens):
    """A network from `build=`, which only Keras can compute. Its calibration is folded into its weights."""

    kind: ClassVar[str] = "own network"
    padded_width: int | None  # the fixed width of a network that reads its padding
    archive: bytes = b""  # a .keras file's content, once it has been saved

    @property
    def why_keras(self) -> str:
        cause = self.record.get("unsuited") or "an earlier release trained it"
        return f"Only Keras can compute this network from build=, because {cause}."

    def describe(self) -> Json:
        return {"padded_width": self.padded_width} | super().describe()

    @classmethod
    def restore(cls, saved: Json, archive: bytes) -> Self:
        return cls(*cls._common(saved), cls._tokenizer(saved), saved["padded_width"], archive)


@dataclass(frozen=True, eq=False)
class BaselineModel(_Trained):
    """Logistic regression on TF-IDF weights. `table` has an entry for each of `terms`."""

    kind: ClassVar[str] = "baseline"
    terms: tuple[str, ...]  # words, and pairs with a space between
    table: LinearTable

    def probabilities(self, texts: list[str]) -> np.ndarray:
        counts = self._counter(texts)
        counts.data = damped(counts.data)
        return self._probabilities(self.table.logits(counts))

    def knows(self, texts: list[str]) -> np.ndarray:
        return np.diff(self._counter(texts).indptr) > 0

    @cached_property
    def _counter(self) -> TermCounter:
        return TermCounter(self.terms)

    def describe(self) -> Json:
        return super().describe() | {"vocabulary": self.terms}

    def arrays(self) -> Arrays:
        return self.table.arrays("terms")

    @classmethod
    def restore(cls, saved: Json, arrays: Arrays) -> Self:
        return cls(*cls._common(saved), tuple(saved["vocabulary"]), LinearTable.from_arrays(arrays, "terms"))


Model = NetworkModel | OwnModel | BaselineModel


def damped(counts: Any, ops: Any = np) -> Any:
    """A term's tenth occurrence in a text says less than its first."""
    return ops.log(counts) + 1
