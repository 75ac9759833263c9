"""The four published studies: their models, their data at each size, their figures and their claims."""

from lstm_lab.studies.models import (
    averaging_network,
    grid_model,
    loss_model,
    lstm_model,
    rnn_model,
    tweet_model,
)

__all__ = ["averaging_network", "grid_model", "loss_model", "lstm_model", "rnn_model", "tweet_model"]
