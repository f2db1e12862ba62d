"""Texts as vectors, from a local ONNX model or an OpenAI-compatible endpoint."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context.quoting import speaker, spoken_text
from turnkeep_server.errors import StartupError
from turnkeep_server.jobs.endpoint import Endpoint, ModelError

Vectors = NDArray[np.float32]

# A character is at most four tokens, so this fits the 8,192 that hosted models take, in any script.
MAX_CHARACTERS = 2000
_LOCAL_TOKENS = 256
_LOCAL_FILES = ("onnx/model.onnx", "tokenizer.json")
# The most that text-embeddings-inference takes by default.
_ENDPOINT_BATCH = 32


class Embedder(Protocol):
    # Vectors made under different names cannot be compared.
    name: str

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length per text, from the text's start. Raises `ModelError`."""

    async def aclose(self) -> None: ...


def embedding_text(turn: Turn) -> str:
    return f"{speaker(turn)}: {spoken_text(turn)[:MAX_CHARACTERS]}"[:MAX_CHARACTERS]


class LocalEmbedder:
    """A mean-pooled sentence model: a Hugging Face name, or a folder laid out like one.

    Construction blocks while the model is downloaded and loaded.
    """

    def __init__(self, model: str) -> None:
        try:
            import onnxruntime  # type: ignore[import-untyped]
            from huggingface_hub import hf_hub_download
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise StartupError(f"a local model needs {error.name}: install the `embeddings` extra") from None

        options = onnxruntime.SessionOptions()
        # One thread, so that a backlog leaves the other cores to requests.
        options.intra_op_num_threads = 1
        try:
            weights, vocabulary = (
                Path(model, file) if Path(model).is_dir() else Path(hf_hub_download(model, file))
                for file in _LOCAL_FILES
            )
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # Two of the three libraries raise plain `Exception`.
            needs, cause = " and ".join(_LOCAL_FILES), " ".join(str(error).split())
            raise StartupError(f"cannot load {needs} of the embedding model {model}: {cause}") from None
        tokenizer.padding, tokenizer.truncation = None, Truncation(_LOCAL_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        with weights.open("rb") as file:
            self.name = f"onnx:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"

    async def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: nothing is padded, a vector never depends on its batch, and a cancelled job stops.
        return _unit_rows([await asyncio.to_thread(self._infer, text) for text in texts], len(texts))

    async def aclose(self) -> None:
        """Nothing is held open."""

    def _infer(self, text: str) -> ArrayLike:
        tokens = self._tokenizer.encode(text[:MAX_CHARACTERS])
        rows = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([rows[name]], np.int64) for name in self._inputs}
        pooled: Vectors = self._session.run(None, feed)[0][0].mean(axis=0)
        return pooled


class EndpointEmbedder:
    def __init__(self, url: str, model: str, key: str | None = None, timeout: float = 30) -> None:
        self.name = f"endpoint:{model}"
        self._model = model
        self._endpoint = Endpoint(url, key, timeout)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        rows = []
        for start in range(0, len(texts), _ENDPOINT_BATCH):
            # OpenAI refuses an empty string.
            batch = [text[:MAX_CHARACTERS] or " " for text in texts[start : start + _ENDPOINT_BATCH]]
            answer = await self._endpoint.post("embeddings", {"model": self._model, "input": batch})
            try:
                # Gemini leaves out an index of 0.
                by_index = {item.get("index", 0): item["embedding"] for item in answer["data"]}
                rows += [by_index[index] for index in range(len(batch))]
            except (AttributeError, LookupError, TypeError):
                raise ModelError("the model's answer does not hold an embedding for each text") from None
        return _unit_rows(rows, len(texts))

    async def aclose(self) -> None:
        await self._endpoint.aclose()


def _unit_rows(rows: Sequence[ArrayLike], count: int) -> Vectors:
    if not count:
        return np.empty((0, 0), np.float32)
    with np.errstate(all="ignore"):
        try:
            vectors = np.array(rows, np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        except (TypeError, ValueError):
            raise ModelError("the model's embeddings are not lists of numbers of one length") from None
    if vectors.ndim != 2 or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
        raise ModelError("the model's embeddings are empty, zero or not finite")
    return vectors
