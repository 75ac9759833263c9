"""Seeded, stratified choices of rows that keep equal texts together."""

from collections.abc import Iterable
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from lstm_lab.data.keys import text_keys
from lstm_lab.errors import DataError, SettingError
from lstm_lab.support.label_sets import flat, holds_sets

TEST_SHARE = 0.2  # of all rows
VALIDATION_SHARE = 0.12  # of the rest
_FEWEST_APART = 10


def holdout(
    texts: Iterable[str], labels: Any, fraction: float, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the rows to keep and of the rows to hold out, each in ascending order.

    About `fraction` of each class is held. Equal texts land on one side, and every class keeps rows,
    so on tiny inputs nothing may be held. The choice does not depend on the order of the rows.

    >>> kept, held = holdout(texts, labels, 0.1, seed=0)
    """
    return holdout_by_key(text_keys(texts), labels, fraction, seed)


def holdout_by_key(
    keys: np.ndarray, labels: Any, fraction: float, seed: int, steady: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """`holdout` for rows whose groups are already known: rows with one key stay together.

    With `steady`, the name of this cut, a group's lot depends on its own key alone, so that other rows can
    come and go without moving it.
    """
    if not isinstance(fraction, Real) or not 0 <= fraction < 1:
        raise SettingError(f"The share of rows to hold out must be at least 0 and below 1, not {fraction!r}.")
    classes = _class_codes(labels)
    groups, sizes, group_classes = _group(keys, classes)
    random = random_generator(seed)
    lots = _scrambled(np.unique(keys), f"{steady} {seed}") if steady else random.random(len(sizes))
    shuffled = np.lexsort((lots, group_classes))
    is_held = np.zeros(len(sizes), dtype=bool)
    for members in np.split(shuffled, np.flatnonzero(np.diff(group_classes[shuffled])) + 1):
        is_held[members[_fill(sizes[members], round(fraction * sizes[members].sum()))]] = True
    lost_class = ~np.isin(classes, classes[~is_held[groups]])
    is_held[groups[lost_class]] = False
    return np.flatnonzero(~is_held[groups]), np.flatnonzero(is_held[groups])


def linked_keys(keys: np.ndarray, groups: pd.Series | None) -> np.ndarray:
    """One key for all rows that a chain of equal texts and equal groups joins. An empty group joins none."""
    if groups is None:
        return keys
    from scipy.sparse import coo_array, csgraph  # slow to import, and few corpora have groups

    distinct, texts = np.unique(keys, return_inverse=True)
    grouped = (groups != "").to_numpy()
    codes, names = pd.factorize(groups[grouped])
    nodes = len(distinct) + len(names)
    links = coo_array((np.ones(len(codes)), (texts[grouped], len(distinct) + codes)), shape=(nodes, nodes))
    chains = csgraph.connected_components(links, directed=False)[1]
    # A chain goes by a group's name where it has one, which new rows of that group leave as it is.
    names_of_chains = np.empty(chains.max() + 1, np.uint64)
    names_of_chains[chains[: len(distinct)]] = distinct
    names_of_chains[chains[len(distinct) :]] = np.iinfo(np.uint64).max
    np.minimum.at(names_of_chains, chains[len(distinct) :], pd.util.hash_array(np.asarray(names, object)))
    return names_of_chains[chains[texts]]


def fold_numbers(keys: np.ndarray, labels: Any, k: int, seed: int) -> np.ndarray:
    """The fold, from 0 to k - 1, in which each row is tested."""
    if not isinstance(k, Integral) or k < 2:
        raise SettingError(f"Cross-validation needs a whole number of folds, at least 2, not {k!r}.")
    groups, sizes, group_classes = _group(keys, _class_codes(labels))
    if len(sizes) < k:
        raise DataError(f"{k} folds need at least {k} different texts; there are {len(sizes)}.")
    # Dealing like cards, class by class and large groups first, evens out both classes and sizes.
    deck = np.lexsort((random_generator(seed).random(len(sizes)), -sizes, group_classes))
    folds = np.empty(len(sizes), dtype=int)
    folds[deck] = np.arange(len(sizes)) % k
    return folds[groups]


def random_generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, Integral) or seed < 0:
        raise SettingError(f"A seed is a whole number from 0 up, not {seed!r}.")
    return np.random.default_rng(seed)


def _scrambled(keys: np.ndarray, salt: str) -> np.ndarray:
    """SplitMix64's mixing of each key with the salt."""
    mixed = keys.astype(np.uint64) ^ np.frombuffer(blake2b(salt.encode(), digest_size=8).digest(), "<u8")
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _class_codes(labels: Any) -> np.ndarray:
    """Of several labels, a row goes by its rarest. Very small groups are pooled, or none would be held."""
    if holds_sets(labels):
        counts = flat(pd.Series(labels)).value_counts().to_dict()
        ranks = {
            label: rank
            for rank, label in enumerate(sorted(counts, key=lambda each: (counts[each], str(each))))
        }
        labels = [min(map(ranks.__getitem__, cell), default=len(ranks)) for cell in labels]
        labels = np.where(np.bincount(labels)[labels] < _FEWEST_APART, -1, labels)
    return pd.factorize(pd.Series(labels), sort=True, use_na_sentinel=False)[0]


def _group(keys: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's group, then each group's size and class (its lowest, where its rows disagree)."""
    if len(keys) != len(classes):
        raise DataError(f"There are {len(keys)} texts and {len(classes)} labels; each text needs one label.")
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    group_classes = np.full(len(sizes), len(classes))
    np.minimum.at(group_classes, groups, classes)
    return groups, sizes, group_classes


def _fill(sizes: np.ndarray, room: int) -> list[int]:
    """Positions of the groups taken, in order, while they fit into `room` rows."""
    taken = []
    for position, size in enumerate(sizes.tolist()):
        if room == 0:
            break
        if size <= room:
            taken.append(position)
            room -= size
    return taken
