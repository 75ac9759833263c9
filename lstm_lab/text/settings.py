"""The settings that fix how a text becomes ids."""

from dataclasses import dataclass

from lstm_lab.support import checks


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

    @property
    def kept_ends(self) -> tuple[int, int] | None:
        """How many tokens a long text keeps of its start and of its end."""
        if self.max_length is None:
            return None
        head = {"start": self.max_length, "both": self.max_length // 3, "end": 0}[self.keep]
        return head, self.max_length - head

    def __post_init__(self) -> None:
        checks.flags(self, "lowercase", "strip_tags", "strip_urls", "strip_punctuation", "strip_digits")
        checks.flags(self, "keep_unknown")
        checks.one_of(self, "tokens", "word", "piece", "char", "char_ngram")
        checks.one_of(self, "keep", "start", "end", "both")
        checks.whole(self, "ngram_size")
        checks.whole(self, "vocab_size", least=3)
        checks.whole(self, "max_length", optional=True)
