"""Calls to an OpenAI-compatible endpoint. Retrying is the caller's business."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from turnkeep_server.errors import StartupError, TurnkeepError

MAX_ANSWER_BYTES = 32 * 2**20


class ModelError(TurnkeepError):
    """A model gave no usable answer. The message quotes neither the request nor the answer."""

    reason = "MODEL_FAILED"


class Endpoint:
    """`url` is the API's base, such as `http://localhost:8080/v1`. `timeout` covers a whole call."""

    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        # Imported here so that a server without an endpoint does not hold it in memory.
        import httpx

        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise StartupError("a model's URL must look like https://HOST/v1")
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise StartupError("a model's key must be printable ASCII")
        self._timeout = timeout
        # A redirect would send users' text to a host that the operator never named.
        self._client = httpx.AsyncClient(
            headers={"authorization": f"Bearer {key}"} if key else {}, timeout=None, follow_redirects=False
        )

    async def post(self, path: str, request: Mapping[str, object]) -> Any:
        """The answer's JSON. Causes are dropped from errors, because they can hold users' text."""
        import httpx

        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")
        body = bytearray()
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._client.stream("POST", url, json=request) as response,
            ):
                if not response.is_success:
                    status = response.status_code
                    raise ModelError(f"the model endpoint answered HTTP {status}", status=status)
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise ModelError(f"the model's answer is over {MAX_ANSWER_BYTES >> 20} MiB")
            # orjson would refuse a reply that was cut in the middle of a surrogate pair.
            return json.loads(body)
        except TimeoutError:
            raise ModelError(f"the model endpoint did not answer in {self._timeout:g} seconds") from None
        except httpx.HTTPError as error:
            raise ModelError(f"the call to the model endpoint failed: {type(error).__name__}") from None
        except (ValueError, RecursionError):
            raise ModelError("the model's answer is not valid JSON") from None

    async def aclose(self) -> None:
        await self._client.aclose()
