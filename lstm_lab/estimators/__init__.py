"""What users hold: the scikit-learn estimators, and the lighter Predictor that they are built on."""
