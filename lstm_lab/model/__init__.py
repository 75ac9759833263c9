"""A trained model as plain data, and its answers. Nothing here needs Keras or scikit-learn."""
