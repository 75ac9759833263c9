"""The settings that fix how a text becomes ids."""

from dataclasses import dataclass

from lstm_lab import checks


@dataclass(frozen=True)
class TextSettings:
    """See TextClassifier for what each setting means."""

    lowercase: bool = True
    strip_tags: bool = True
    strip_urls: bool = True
    strip_punctuation: bool = False
    strip_digits: bool = False
    tokens: str = "word"
    ngram_size: int = 3
    vocab_size: int = 20_000
    keep_unknown: bool = True
    max_length: int | None = 500
    keep: str = "end"

    @property
    def of_words(self) -> bool:
        """Whether spaces part the tokens, and are not tokens themselves."""
        return self.tokens in ("word", "piece")

    def __post_init__(self) -> None:
        checks.flags(self, "lowercase", "strip_tags", "strip_urls", "strip_punctuation", "strip_digits")
        checks.flags(self, "keep_unknown")
        checks.one_of(self, "tokens", "word", "piece", "char", "char_ngram")
        checks.one_of(self, "keep", "start", "end", "both")
        checks.whole(self, "ngram_size")
        checks.whole(self, "vocab_size", least=3)
        checks.whole(self, "max_length", optional=True)
