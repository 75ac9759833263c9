"""Pretrained encoders in ONNX Runtime: from raw texts to a state for each token."""
