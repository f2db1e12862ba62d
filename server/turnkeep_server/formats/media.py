"""Files and opaque blocks, between providers' JSON and neutral parts."""

import base64
import math
import mimetypes
import re
from typing import Any

from turnkeep.v1.turn_pb2 import Format, Media, Opaque, Part
from turnkeep_server.formats.json_text import Json, dump, dump_text

MEDIA_TOKENS = 1600
PDF = "application/pdf"
# For a URL that is known to be an image only from the block that held it.
ANY_IMAGE = "image/*"

_MAX_TOKENS = 2_000_000
_IMAGES = {"image/jpeg", "image/png", "image/gif", "image/webp", ANY_IMAGE}
_DATA_URL = re.compile(r"data:([^,;]{0,128})[^,]{0,128};base64,")
_BASE64 = re.compile(r"[A-Za-z0-9+/_=-]{256}")
_FILE_KEYS = {"data", "result", "file_data", "b64_json"}
# Gemini's uploads have https URLs that only Gemini can read.
_PUBLIC_URL = re.compile(r"https?://(?!generativelanguage\.googleapis\.com/)")
# Without the host's own tables, so that every server guesses alike.
_guess_type = mimetypes.MimeTypes().guess_type


def from_base64(data: str, mime_type: str, filename: str = "") -> Part | None:
    if not data:
        return None
    try:
        # Gemini's SDK writes the URL-safe alphabet; this reads both.
        content = base64.urlsafe_b64decode(data + "==")
    except ValueError:
        return None
    return Part(media=Media(mime_type=mime_type, data=content, filename=filename))


def from_url(url: str, likely_type: str, filename: str = "") -> Part | None:
    if header := _DATA_URL.match(url):
        return from_base64(url[header.end() :], header[1], filename)
    if not url:
        return None
    if likely_type in ("", ANY_IMAGE):
        extension = url.partition("?")[0].rpartition(".")[2][:8]
        likely_type = _guess_type(f"file.{extension}")[0] or likely_type
    return Part(media=Media(mime_type=likely_type, url=url, filename=filename))


def portable(media: Media) -> Media | None:
    """The file as any provider could get it: inline, or at a public URL with its likely type."""
    if not media.url:
        return media
    part = from_url(media.url, media.mime_type, media.filename)
    return part.media if part and (part.media.data or _PUBLIC_URL.match(media.url)) else None


def is_image(media: Media) -> bool:
    """Whether OpenAI and Anthropic take the file as an image."""
    return media.mime_type in _IMAGES if media.mime_type else bool(media.url)


def as_base64(media: Media) -> str:
    return base64.b64encode(media.data).decode()


def as_url(media: Media) -> str:
    return media.url or f"data:{media.mime_type};base64,{as_base64(media)}"


def opaque(format: Format, block: Json, call_id: str = "") -> Part:
    """A block with no neutral form. One that holds files or ciphertext declares an estimate of its cost."""
    part = Part(opaque=Opaque(format=format, json=dump_text(block), call_id=call_id))
    blob_costs: list[int] = []
    readable = _without_blobs(block, "", blob_costs)
    if blob_costs:
        # JSON seldom has fewer than three bytes to a token.
        part.opaque.token_count = min(_MAX_TOKENS, math.ceil(len(dump(readable)) / 3) + sum(blob_costs))
    return part


def _without_blobs(value: Any, key: str, costs: list[int]) -> Any:
    if isinstance(value, dict):
        return {name: _without_blobs(child, name, costs) for name, child in value.items()}
    if isinstance(value, list):
        return [_without_blobs(child, key, costs) for child in value]
    if not isinstance(value, str):
        return value
    if key.lower().endswith("signature"):
        costs.append(0)
    elif key.startswith("encrypted_"):
        # The model reads the plaintext: three bytes for four of base64, and about four bytes to a token.
        costs.append(len(value) * 3 // 16)
    elif key == "file_id" or _DATA_URL.match(value) or (key in _FILE_KEYS and _BASE64.match(value)):
        costs.append(MEDIA_TOKENS)
    else:
        return value
    return ""
