"""`make bench`: lstm_lab against stock Keras and tuned peers. docs/engine.md explains the method."""
