import gc
import json
import signal
import unicodedata

import numpy as np
import pytest

# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(100_000)  # as the commands do, since TensorFlow's million objects never die


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Keep parsed corpora out of the user's own cache."""
    monkeypatch.setenv("LSTM_LAB_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def reviews():
    """reviews(count, labels, seed) makes up texts in which one word gives the label away."""
    cues = ["superb", "dreadful", "ordinary", "strange"]
    filler = ["the", "plot", "cast", "was", "and", "a", "film", "of", "scene", "quite", "music", "its"]

    def make(count=200, labels=("good", "bad"), seed=0):
        rng = np.random.default_rng(seed)
        texts = []
        for row in range(count):
            words = [cues[row % len(labels)], *rng.choice(filler, rng.integers(3, 10))]
            texts.append(" ".join(rng.permutation(words)))
        return texts, [labels[row % len(labels)] for row in range(count)]

    return make


@pytest.fixture(scope="session")
def awkward():
    """awkward(count, seed) makes up texts out of all that cleaning has a rule or a trap for."""
    signs = (
        "abIis'''\"<>/#_.!=&7²٣İıΣΣςΟßẞſ\u212aǅ’ʼ猫々がｶ한\u1112\u1161\u11abไม่ีก\u095bज़किد\u0651\u0650ệe😀❤"
    )
    unseen = "\u0301\u0323\u0307\u0344\u200d\ufe0f\u00ad\ufeff\x00\x85\u00a0\u2028\u3000\n\t" + " " * 20
    words = "flooding|rock'n'roll|##|[UNK]|[PAD]|www.|WWW.x|http://|HTTPS://a.b|\x89Ûª|\x89Û_|â€™|åÊ"
    markup = "<br>|<BR\t/>|<i>|</p>|<a href='x'>|<String>|&amp;|&lt;|&#39;|&nbsp;"
    parts = [*signs, *unseen, *words.split("|"), *markup.split("|")]

    def make(count, seed=0):
        rng = np.random.default_rng(seed)
        texts = [
            "".join(parts[at] for at in rng.integers(len(parts), size=rng.integers(25))) for _ in range(count)
        ]
        return [
            unicodedata.normalize("NFD", text) if row % 5 == 0 else text for row, text in enumerate(texts)
        ]

    return make


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """tiny_encoder(seed, opset) is the folder of an encoder with 16 positions, which mixes its tokens."""
    from onnx import TensorProto, helper, numpy_helper

    words = "superb dreadful ordinary strange the plot cast was and a film of scene quite music its . ##s"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words.split()]
    special = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": None,
        "added_tokens": [{"id": at, "content": tokens[at], **special} for at in range(4)],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: at for at, token in enumerate(tokens)},
        },
    }

    def make(seed=0, opset=13):
        rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("encoder")
        arrays = {
            "table": rng.normal(size=(len(tokens), 12)).astype(np.float32),
            "positions": rng.normal(0, 0.2, (16, 12)).astype(np.float32),
            "one": np.array([1]),
            "axis": np.array(1),
            "tenth": np.float32(0.1),
        }
        steps = [
            ("Gather", "table input_ids", "words", {}),
            ("CumSum", "attention_mask axis", "places", {"exclusive": 1}),
            ("Gather", "positions places", "offsets", {}),
            ("Add", "words offsets", "own", {}),
            ("Cast", "attention_mask", "real", {"to": TensorProto.FLOAT}),
            ("Unsqueeze", "real one", "row", {}),
            ("MatMul", "row own", "total", {}),
            ("Mul", "total tenth", "context", {}),
            ("Add", "own context", "last_hidden_state", {}),
        ]
        nodes = [helper.make_node(kind, given.split(), [name], **more) for kind, given, name, more in steps]
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "attention_mask")
        ]
        output = helper.make_tensor_value_info(
            "last_hidden_state", TensorProto.FLOAT, ["texts", "tokens", 12]
        )
        constants = [numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items()]
        graph = helper.make_graph(nodes, "tiny", inputs, [output], constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        return folder

    return make


@pytest.fixture(scope="session")
def onnx_answers():
    """onnx_answers(folder) is a function from texts to what that ONNX export answers."""
    import onnxruntime
    import tokenizers

    def open_export(folder):
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        session = onnxruntime.InferenceSession(str(folder / "model.onnx"))

        def answer(texts):
            rows = tokenizer.encode_batch(texts)
            feed = {
                "input_ids": np.array([row.ids for row in rows], np.int64),
                "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
            }
            return session.run(["probabilities"], feed)[0]

        return answer

    return open_export
