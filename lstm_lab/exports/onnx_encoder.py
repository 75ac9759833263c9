"""An encoder inside an ONNX graph, reading long texts in pieces as StateReader does."""

import numpy as np

from lstm_lab.encoders.pretrained import Encoder
from lstm_lab.exports.onnx_ops import Value


def token_states(encoder: Encoder, ids: Value) -> Value:
    """[texts, tokens, width] from right-padded ids of a StateReader."""
    graph, (before, after) = ids.graph, encoder.frame
    steps = ids.size(1)
    window = graph.minimum(steps, [encoder.window])
    whole = graph("Pad", ids, graph.concatenate([[0, 0, 0], (steps * -1) % window], axis=0))
    pieces = graph("Reshape", whole, graph.concatenate([[-1], window], axis=0))
    lengths, edges = graph("ReduceSum", pieces.above(0), [1]), [0, len(before), 0, len(after)]
    own = graph(
        "Pad", graph("Gather", np.array([0, encoder.filler, *range(len(encoder.tokens))]), pieces), edges
    )
    places = graph("CumSum", own * 0 + 1, 1, exclusive=1)
    specials = [*enumerate(before), *((lengths + len(before) + at, token) for at, token in enumerate(after))]
    for place, token in specials:
        own = graph("Where", graph("Equal", places, place), token, own)
    mask = (lengths + len(before) + len(after)).above(places)
    given = {"input_ids": own, "attention_mask": mask, "token_type_ids": own * 0}
    states = graph.include(encoder.graph, given, encoder.output)
    inner = graph("Slice", states, [len(before)], window + len(before), [1])
    joined = graph("Reshape", inner, graph.concatenate([ids.size(0), [-1, encoder.width]], axis=0))
    # The network learnt from states in half precision.
    return graph("Slice", joined, [0], steps, [1]).astype(np.float16).astype(np.float32)
