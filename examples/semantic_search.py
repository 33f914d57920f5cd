"""Search a dictionary by meaning, with filters and updates, and restart the server in the middle.

    python examples/semantic_search.py glosses.npy

It reads the 117,659 glosses of Princeton University's WordNet (Debian's wordnet-base), and downloads the
encoder all-MiniLM-L6-v2. The first run embeds them, which takes a few minutes, and saves them in that file.
"""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vicinal.server import embedded

WORDNET = Path("/usr/share/wordnet")
ENCODER = "Xenova/all-MiniLM-L6-v2"

Vectors = NDArray[np.float32]


def searches(
    glosses: pd.DataFrame, vectors: Vectors, embed: Callable[[Sequence[str]], Vectors], store: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A title and the nearest glosses, for each of four searches."""

    def nearest(text: str, where: object = None) -> pd.DataFrame:
        found = model.query(embed([text]), k=3, where=where, include=["tags"])
        assert found.tags is not None
        tags = {name: values[0] for name, values in found.tags.items()}
        return pd.DataFrame({"distance": found.distances[0], **tags}, index=found.ids[0])

    with embedded(store=store) as client:  # With `vicinal serve`, this is Client("127.0.0.1:50051").
        model = client.fit("glosses", vectors, ids=glosses.index, tags=glosses, metric="cosine")
        yield "A drink made from roasted beans", nearest("a drink made from roasted beans")
        yield "Verbs for: to walk slowly", nearest("to walk slowly", where={"pos": "verb"})

        gloss = "to read bad news on a phone for hours"
        tags = {"word": ["doomscroll"], "pos": ["verb"], "gloss": [gloss]}
        model.upsert(embed([gloss]), ids=["verb-doomscroll"], tags=tags)
        model.delete(model.get(where={"word": "coffee"}, ids_only=True).ids)

    with embedded(store=store) as client:  # A new server finds every write in the store.
        model = client.model("glosses")
        yield "After a restart, with a word added", nearest("reading bad news on my phone")
        yield "After a restart, with coffee deleted", nearest("a drink made from roasted beans")


def read_glosses(folder: Path = WORDNET) -> pd.DataFrame:
    """Each sense's first word, part of speech and definition, under an id such as noun-07929519."""
    senses = {}
    for pos in ("adj", "adv", "noun", "verb"):
        for line in (folder / f"data.{pos}").read_text(encoding="utf-8").splitlines():
            fields, _, gloss = line.partition(" | ")
            if gloss:
                offset, _, _, _, word, *_ = fields.split()
                senses[f"{pos}-{offset}"] = word, pos, gloss.partition('; "')[0].strip()
    return pd.DataFrame.from_dict(senses, orient="index", columns=["word", "pos", "gloss"])


def embed(texts: Sequence[str]) -> Vectors:
    """A row of length 1 for each text."""
    tokenizer, network = _encoder()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(texts), 384), np.float32)
    for length in np.unique(lengths):  # Equal lengths need no padding.
        members = np.flatnonzero(lengths == length)
        for batch in np.split(members, range(128, len(members), 128)):
            ids = np.array([tokens[member] for member in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            vectors[batch] = network.run(None, inputs)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


@functools.cache
def _encoder() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))


def main(saved: Path) -> None:
    glosses = read_glosses()
    if not saved.exists():
        print(f"Embedding {len(glosses):,} glosses into {saved}, once.", flush=True)
        np.save(saved, embed(glosses.gloss.tolist()))
    with tempfile.TemporaryDirectory() as store:
        for title, found in searches(glosses, np.load(saved), embed, store):
            print(f"\n{title}\n{found.to_string(float_format='%.3f', max_colwidth=64)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).with_suffix(".npy"))
