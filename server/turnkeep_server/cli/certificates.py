"""Reads PEM files for TLS. gRPC would take bad ones, and fail later without saying why."""

from datetime import UTC, datetime
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from turnkeep_server.errors import StartupError


def server_credentials(
    cert: Path | None, key: Path | None, client_ca: Path | None
) -> grpc.ServerCredentials | None:
    if not (cert or key or client_ca):
        return None
    if not (cert and key):
        raise StartupError("TLS needs both --tls-cert and --tls-key")
    authorities = _certificates(client_ca)[0] if client_ca else None
    return grpc.ssl_server_credentials(
        [_identity(cert, key)], authorities, require_client_auth=bool(client_ca)
    )


def channel_credentials(ca: Path | None, cert: Path | None, key: Path | None) -> grpc.ChannelCredentials:
    if bool(cert) != bool(key):
        raise StartupError("mutual TLS needs both --cert and --key")
    identity = _identity(cert, key) if cert and key else ()
    return grpc.ssl_channel_credentials(_certificates(ca)[0] if ca else None, *identity)


def _identity(cert: Path, key: Path) -> tuple[bytes, bytes]:
    """The key's and the chain's PEM."""
    chain, leaf = _certificates(cert)
    pem = _read(key)
    try:
        private = load_pem_private_key(pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise StartupError(f"{key} must hold a private key in PEM form, without a password") from None
    if not isinstance(private, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise StartupError(f"{key} must hold an RSA or ECDSA key")
    if private.public_key() != leaf.public_key():
        raise StartupError(f"the key in {key} does not belong to the first certificate in {cert}")
    start, end = leaf.not_valid_before_utc, leaf.not_valid_after_utc
    if not start <= datetime.now(UTC) <= end:
        raise StartupError(f"the certificate in {cert} is valid only from {start} to {end}")
    return pem, chain


def _certificates(path: Path) -> tuple[bytes, x509.Certificate]:
    """The file, and its first certificate."""
    pem = _read(path)
    try:
        return pem, x509.load_pem_x509_certificates(pem)[0]
    except ValueError:
        raise StartupError(f"{path} must hold certificates in PEM form") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StartupError(f"cannot read {path}: {error.strerror}") from error
