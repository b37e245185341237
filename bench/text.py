"""Sentence embeddings. Making them takes onnxruntime, tokenizers and huggingface_hub, and Debian's wordnet-base."""

from pathlib import Path

import numpy as np

from bench.datasets import Array

MODEL = "Xenova/all-MiniLM-L6-v2"


def definitions(n: int) -> list[str]:
    """A seeded sample of the distinct definitions in Princeton University's WordNet 3.0."""
    paths = [Path(f"/usr/share/wordnet/data.{part}") for part in ("noun", "verb", "adj", "adv")]
    lines = [line for path in paths for line in path.read_text().splitlines() if " | " in line]
    distinct = sorted({line.split(" | ")[1].split(";")[0].strip() for line in lines})
    return [distinct[i] for i in np.random.default_rng(0).permutation(len(distinct))[:n]]


def embed(sentences: list[str]) -> Array:
    """The mean of each sentence's token vectors, at unit length, as sentence-transformers pools this model."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = [encoding.ids for encoding in map(tokenizer.compile().encode, sentences)]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(sentences), 384), np.float32)
    for length in np.unique(lengths):  # Sentences of one length need no padding.
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, len(rows) // 64 + 1):
            ids = np.array([tokens[row] for row in batch])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = model.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def text(n: int) -> Array:
    """WordNet's definitions through all-MiniLM-L6-v2: 384-D float32."""
    return embed(definitions(n))
