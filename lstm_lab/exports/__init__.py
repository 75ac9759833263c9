"""A model with its text processing, as a folder that runs without lstm_lab."""
