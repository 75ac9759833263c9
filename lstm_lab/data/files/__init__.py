"""Users' own files: labelled rows to learn from, rows to predict, and the tables of predictions."""
