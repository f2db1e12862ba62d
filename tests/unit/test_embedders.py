import os

import numpy as np
import pytest

from tests.model_stand_in import ModelStandIn, Reply, word_counts
from turnkeep.v1.turn_pb2 import ROLE_USER, Turn
from turnkeep_server.errors import StartupError
from turnkeep_server.jobs.embedders import MAX_CHARACTERS, EndpointEmbedder, LocalEmbedder, embedding_text
from turnkeep_server.jobs.endpoint import ModelError


async def embed_at(model, texts):
    embedder = EndpointEmbedder(model.url, "small")
    try:
        return await embedder.embed(texts)
    finally:
        await embedder.aclose()


def test_a_turn_is_embedded_by_its_speaker_and_its_start():
    text = embedding_text(Turn(role=ROLE_USER, name="Ana", parts=[{"text": "Hello " * 9000}]))
    assert (text[:10], len(text)) == ("Ana: Hello", MAX_CHARACTERS)


async def test_an_endpoint_gives_unit_vectors_in_the_order_of_the_texts():
    texts = [f"text {number}" for number in range(70)] + ["", "x" * 9000]
    with ModelStandIn() as model:
        vectors = await embed_at(model, texts)
    expected = np.array([word_counts(text[:MAX_CHARACTERS]) for text in texts])
    assert vectors.dtype == np.float32
    assert np.allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True))
    assert [len(request.body["input"]) for request in model.requests] == [32, 32, 8]


@pytest.mark.parametrize(
    "rows",
    [[[1]], [[1], [1, 2]], [[], []], [[0], [1]], [[1e39], [1]], [[None], [1]], ["a", "b"], [1, 2], [{}, {}]],
)
async def test_unusable_embeddings_are_an_error(rows):
    with ModelStandIn() as model, pytest.raises(ModelError):
        model.script(Reply({"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)]}))
        await embed_at(model, ["one", "two"])


def test_a_folder_without_a_model_stops_the_start(tmp_path):
    pytest.importorskip("onnxruntime")
    with pytest.raises(StartupError, match=r"onnx/model\.onnx"):
        LocalEmbedder(str(tmp_path))


async def test_a_local_model_puts_like_meanings_together():
    if not (name := os.environ.get("TURNKEEP_TEST_EMBEDDING_MODEL")):
        pytest.skip("TURNKEEP_TEST_EMBEDDING_MODEL names no model, such as Xenova/all-MiniLM-L6-v2")
    vectors = await LocalEmbedder(name).embed(["my puppy", "a young dog", "income tax", "", "中\0" * 9000])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > 2 * vectors[0] @ vectors[2]
