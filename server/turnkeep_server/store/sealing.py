"""Encryption. A ciphertext opens only under its key and in its place, so rows cannot be swapped."""

import hashlib
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from turnkeep_server.errors import DataLoss

KEY_BYTES = 32
_NONCE_BYTES = 12
FINGERPRINT_BYTES = 8


def place(*names: str) -> bytes:
    """Where a ciphertext belongs. No id contains NUL, so different places never read the same."""
    return "\0".join(names).encode()


class DataKey:
    """A user's or a project's key."""

    __slots__ = ("_cipher", "_hash", "key_id")
    # With OpenSSL's state.
    nbytes = 3000

    def __init__(self, secret: bytes, key_id: int = 0) -> None:
        self.key_id = key_id
        self._cipher = AESGCM(hashlib.blake2b(key=secret, person=b"encrypt", digest_size=KEY_BYTES).digest())
        self._hash = hashlib.blake2b(key=secret, person=b"digest", digest_size=16)

    def seal(self, plain: bytes, where: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, where)

    def open(self, sealed: bytes | memoryview, where: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], where)
        except (InvalidTag, ValueError):
            raise DataLoss(
                "stored data was changed or moved in the database; restore it or forget it"
            ) from None

    def digest(self, plain: bytes, where: bytes) -> bytes:
        """Equal for equal content in one place. Without the key, it cannot confirm a guess."""
        state = self._hash.copy()
        state.update(where + b"\0")
        state.update(plain)
        return state.digest()


class MasterKey:
    """Wraps data keys. A wrapped key starts with the fingerprint of the master key that opens it."""

    def __init__(self, secret: bytes) -> None:
        self._key = DataKey(secret)
        self.fingerprint = self._key.digest(b"", place("fingerprint"))[:FINGERPRINT_BYTES]

    def wrap(self, secret: bytes, where: bytes) -> bytes:
        return self.fingerprint + self._key.seal(secret, where)

    def unwrap(self, wrapped: bytes, where: bytes) -> bytes:
        return self._key.open(wrapped[FINGERPRINT_BYTES:], where)
