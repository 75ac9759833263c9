"""Word vectors from the company that words keep in a collection of texts. No label is used."""

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from lstm_lab import runtime
from lstm_lab.text.sequences import Sequences

_WINDOW = 5  # tokens on each side
_CONTEXT_WORDS = 5000  # the commonest
_MOST_TOKENS, _CHUNK_TOKENS = 20_000_000, 2_000_000
_HALF_TRUSTED_AT = 5  # occurrences; a rarer word's vector says more about its few texts than about the word


def corpus_vectors(texts: Sequences, vocab_size: int, width: int, seed: int) -> np.ndarray:
    """[vocab_size, width] numbers of about unit size, and smaller for rare words.

    Half of the columns tell which words stand near a word, which reflects its role in a sentence. The
    others tell which texts hold it, which reflects topic and tone.
    """
    order = np.random.default_rng(seed).permutation(len(texts))
    texts = texts.take(order[: np.searchsorted(np.cumsum(texts.lengths[order]), _MOST_TOKENS) + 1])
    counts = np.bincount(texts.ids, minlength=vocab_size)[:, None]
    halves = ((_neighbours, width - width // 2), (_texts_holding, width // 2))
    with threadpool_limits(1, "blas"):  # so that the result does not depend on the thread count
        vectors = Parallel(min(2, runtime.threads()), backend="threading")(
            delayed(lambda table, columns: _compress(table(texts, vocab_size), counts, columns, seed))(*half)
            for half in halves
        )
    return (np.hstack(vectors) * (counts / (counts + _HALF_TRUSTED_AT))).astype(np.float32)


def _neighbours(texts: Sequences, vocab_size: int) -> sparse.csr_array:
    """[words, context words] positive pointwise mutual information (PPMI): the log of how many times more
    often two words stand near each other than chance would have it.
    """
    counts = sparse.csr_array((vocab_size, min(vocab_size, _CONTEXT_WORDS)), dtype=np.float32)
    for rows in np.array_split(np.arange(len(texts)), -(-len(texts.ids) // _CHUNK_TOKENS)):
        counts += _count_neighbours(texts.take(rows), counts.shape)
    pairs = counts.tocoo()
    of_word = counts.sum(axis=1)
    of_context = counts.sum(axis=0) ** 0.75  # damped, or rare contexts would rule
    chance = of_word[pairs.row] * of_context[pairs.col] / max(of_context.sum(), 1)
    pairs.data = np.maximum(np.log(pairs.data / chance), 0).astype(np.float32)
    pairs.eliminate_zeros()
    return pairs.tocsr()


def _count_neighbours(texts: Sequences, shape: tuple[int, int]) -> sparse.csr_array:
    """Nearer words count more."""
    tokens, places = len(texts.ids), texts.places
    after = np.repeat(texts.lengths, texts.lengths) - 1 - places
    offsets = [offset for offset in range(-_WINDOW, _WINDOW + 1) if offset]
    near = np.stack([np.roll(texts.ids, -offset) for offset in offsets], axis=1)
    counted = (near < shape[1]) & np.stack([(places >= -at) & (after >= at) for at in offsets], axis=1)
    weights = np.broadcast_to(1 - (np.abs(offsets, dtype=np.float32) - 1) / _WINDOW, near.shape)
    ends = np.concatenate([[0], np.cumsum(counted.sum(axis=1))]).astype(np.int32)
    contexts = sparse.csr_array((weights[counted], near[counted], ends), (tokens, shape[1]))
    return _by_word(texts.ids, np.arange(tokens + 1), shape[0]) @ contexts


def _texts_holding(texts: Sequences, vocab_size: int) -> sparse.csr_array:
    """[words, texts] TF-IDF weights, as in latent semantic analysis."""
    table = _by_word(texts.ids, np.concatenate([[0], np.cumsum(texts.lengths)]), vocab_size)
    table.sum_duplicates()
    holders = np.diff(table.indptr)
    table.data = np.repeat(np.log((1 + len(texts)) / np.maximum(holders, 1)), holders).astype(np.float32)
    return normalize(table, axis=0).tocsr()


def _by_word(ids: np.ndarray, ends: np.ndarray, vocab_size: int) -> sparse.csr_array:
    """[words, stretches] a one for each id in each stretch between `ends`."""
    content = np.ones(len(ids), np.float32), ids, ends.astype(np.int32)
    return sparse.csc_array(content, (vocab_size, len(ends) - 1)).tocsr()


def _compress(table: sparse.csr_array, counts: np.ndarray, width: int, seed: int) -> np.ndarray:
    """The table's main directions. Columns beyond what a tiny table can fill stay zero."""
    vectors = np.zeros((table.shape[0], width), np.float32)
    if (rank := min(width, *table.shape)) and table.nnz:
        left, strengths, _ = randomized_svd(
            normalize(table), rank, n_oversamples=rank // 2 + 1, n_iter=2, random_state=seed
        )
        scaled = normalize(left * np.sqrt(strengths))
        # Centred on the words as texts use them, or all the common ones would point the same way.
        centre = np.average(scaled, axis=0, weights=counts[:, 0] ** 0.75)
        vectors[:, :rank] = normalize(scaled - centre) * np.sqrt(rank)
    return vectors
