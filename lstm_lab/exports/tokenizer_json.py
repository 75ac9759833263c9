"""The cleaning rules and a vocabulary, as a tokenizer.json for Hugging Face's tokenizers."""

from collections.abc import Iterable, Sequence
from typing import Any

from lstm_lab.model.kinds import BaselineModel, NetworkModel
from lstm_lab.text.patterns import Members, by_python, by_re2, spelt_out
from lstm_lab.text.rules import CONTINUES, PIECE_LENGTH, Isolate, Lowercase, Rule
from lstm_lab.text.terms import TERM_RULES, WORD
from lstm_lab.text.tokenizer import RESERVED_TOKENS

_PAD, _UNKNOWN = "[PAD]", RESERVED_TOKENS[1]
_ASCII_WORD_START = "(?<![0-9A-Za-z_])"  # RE2's \b, which elsewhere knows every script
_INSIDE = r"(?<=[^\n])"  # an empty match at a text's start would fail
# Its Lowercase goes letter by letter, and would miss that a sigma has another form at a word's end.
_FINAL_SIGMA = r"Σ(?<=\p{Cased}\p{Case_Ignorable}*Σ)(?!\p{Case_Ignorable}*\p{Cased})"
_SPLITS = {"word": "[^ ]+", "piece": f" ?[^ ]{{1,{PIECE_LENGTH}}}", "char": r"[^\n]", "char_ngram": r"[^\n]"}


def units_of(model: NetworkModel | BaselineModel) -> list[str]:
    """The tokens by id. Where a model's own overlap, these are their parts, which the graph joins."""
    if isinstance(model, BaselineModel):
        return [_PAD, _UNKNOWN, *sorted({word for term in model.terms for word in term.split(" ")})]
    kind, tokens = model.tokenizer.settings.tokens, model.tokenizer.vocabulary[len(RESERVED_TOKENS) :]
    if kind == "char_ngram":
        return [_PAD, _UNKNOWN, *sorted(set("".join(tokens)))]
    if kind == "piece":  # a split can keep the space before a word's first piece, but can add no mark
        tokens = tuple(
            each.removeprefix(CONTINUES) if each.startswith(CONTINUES) else f" {each}" for each in tokens
        )
    return [_PAD, _UNKNOWN, *tokens]


def tokenizer_json(model: NetworkModel | BaselineModel, units: Sequence[str]) -> dict[str, Any]:
    padding = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None}
    if isinstance(model, NetworkModel) and model.encoder:  # the graph adds the special tokens to each piece
        own = model.encoder.plain_tokenizer()
        steps = [*_normalizers(model.tokenizer.rules, by_re2), *filter(None, [own.get("normalizer")])]
        return own | {
            "padding": padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": model.encoder.tokens[0]},
            "normalizer": {"type": "Sequence", "normalizers": steps},
            "post_processor": None,
        }
    if isinstance(model, BaselineModel):
        steps, split = _normalizers(TERM_RULES, by_python), spelt_out(WORD, by_python)
    else:
        steps, split = _normalizers(model.tokenizer.rules, by_re2), _SPLITS[model.tokenizer.settings.tokens]
        if model.tokenizer.settings.tokens == "piece":
            steps.append({"type": "Prepend", "prepend": " "})
    return {
        "version": "1.0",
        "truncation": None,  # the graph shortens long texts, since it may have to keep both ends
        "padding": padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": _PAD},
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": split},
            "behavior": "Removed",
            "invert": True,
        },
        "post_processor": None,
        "decoder": None,
        "model": {
            "type": "WordLevel",
            "vocab": {unit: at for at, unit in enumerate(units)},
            "unk_token": _UNKNOWN,
        },
    }


def _normalizers(rules: Iterable[Rule], members: Members) -> list[dict[str, Any]]:
    def replacing(pattern: str, text: str) -> dict[str, Any]:
        return {"type": "Replace", "pattern": {"Regex": pattern}, "content": text}

    steps: list[dict[str, Any]] = [{"type": "NFC"}]
    for rule in rules:
        if isinstance(rule, Lowercase):
            steps += [replacing(_FINAL_SIGMA, "ς"), {"type": "Lowercase"}]
        elif isinstance(rule, Isolate):
            steps.append(replacing(f"{_INSIDE}(?:{spelt_out(_edges(rule), members)})", " "))
        else:
            steps.append(
                replacing(spelt_out(rule.pattern, members).replace(r"\b", _ASCII_WORD_START), rule.text)
            )
    return steps


def _edges(rule: Isolate) -> str:
    """Where the spaces go. A replacement cannot repeat what it matched, so the matches are empty."""
    first, clinging = rule.first, rule.clinging
    if not clinging:
        return f"(?={first})|(?<={first})"
    return f"(?={first})(?:(?!{clinging})|(?<!{first}{clinging}*))|(?!{clinging})(?<={first}{clinging}*)"
