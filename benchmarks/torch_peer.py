"""The studies' models on PyTorch's nn.LSTM and nn.RNN, over sorted, padded batches."""

from typing import Any

import torch
from torch import nn

from benchmarks.cases import Case
from benchmarks.contenders import PREDICTION_BATCH, sorted_batches, timed
from lstm_lab.runtime import threads


class Network(nn.Module):
    """nn.RNN has no recurrent dropout, so that model does a little less work here."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        model = self.settings = case.recipe.architecture
        self.embedding = nn.Embedding(case.encoded[1], model.embedding_dim)
        cell = {"lstm": nn.LSTM, "rnn": nn.RNN}[model.cell]
        self.recurrent = cell(model.embedding_dim, model.units[0], len(model.units))
        head: list[nn.Module] = []
        widths = [model.units[0], *model.dense_units, case.n_classes]
        for inputs, outputs in zip(widths, widths[1:], strict=False):  # noqa: RUF007
            head += [nn.ReLU(), nn.Dropout(model.dropout), nn.Linear(inputs, outputs)]
        self.head = nn.Sequential(*head[1:])

    def forward(self, ids: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        x = nn.functional.dropout(self.embedding(ids), self.settings.embedding_dropout, self.training)
        if self.training and self.settings.input_dropout:
            x = x * nn.functional.dropout(torch.ones_like(x[0]), self.settings.input_dropout)
        states, _ = self.recurrent(x)  # [steps, rows, units]
        return self.head(states[lengths - 1, torch.arange(len(lengths))])


class PyTorch:
    def __init__(self, case: Case) -> None:
        torch.set_flush_denormal(True)
        torch.set_num_threads(threads())
        self.network = Network(case)
        self.optimizer = torch.optim.Adam(
            self.network.parameters(), case.recipe.steps.learning_rate, fused=True
        )
        size = case.recipe.steps.batch_size
        self.batches, self.inputs = _tensors(case, size), _tensors(case, max(PREDICTION_BATCH, size))

    def warm_up(self) -> None:
        self.train()

    def train(self) -> float:
        def epoch() -> None:
            for ids, lengths, labels in self.batches:
                self.optimizer.zero_grad()
                nn.functional.cross_entropy(self.network(ids, lengths), labels).backward()
                self.optimizer.step()

        self.network.train()
        return timed(epoch)

    def predict(self) -> float:
        self.network.eval()
        with torch.inference_mode():
            return timed(lambda: [self.network(ids, lengths).softmax(1) for ids, lengths, _ in self.inputs])


def _tensors(case: Case, size: int) -> list[tuple[Any, ...]]:
    batches = [(case.encoded[0].take(rows), case.labels[rows]) for rows in sorted_batches(case, size)]
    return [
        tuple(torch.tensor(array).long() for array in (rows.padded().T.copy(), rows.lengths, labels))
        for rows, labels in batches
    ]
