"""TLS, mutual TLS, and the refusal to do without."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import trustme

import turnkeep
from turnkeep.errors import Unavailable
from turnkeep_server.cli.addresses import is_loopback
from turnkeep_server.cli.certificates import server_credentials
from turnkeep_server.errors import StartupError


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ca = trustme.CA()
    ca.cert_pem.write_to_path(folder / "ca.crt")
    issued = {
        "server": ca.create_child_ca().issue_cert("127.0.0.1", "memory.test"),
        "client": ca.issue_cert("backend.test"),
        "stranger": trustme.CA().issue_cert("backend.test"),
        "expired": ca.issue_cert("127.0.0.1", not_after=datetime(2020, 1, 1, tzinfo=UTC)),
    }
    for name, leaf in issued.items():
        leaf.private_key_pem.write_to_path(folder / f"{name}.key")
        (folder / f"{name}.crt").write_bytes(b"".join(each.bytes() for each in leaf.cert_chain_pems))
    return folder


def admits(server, tenant, tls):
    with turnkeep.Client(server.address, api_key=tenant.key, tls=tls) as client:
        try:
            return bool(client.conversation("ana", "chat").append("hello").seqs)
        except Unavailable:
            return False


def test_tls_and_mutual_tls_admit_only_who_they_should(start_server, tenant, pem, cli, refusal):
    flags = ("--tls-cert", pem / "server.crt", "--tls-key", pem / "server.key")
    plain = start_server(*flags, wait=False)
    mutual = start_server(*flags, "--tls-client-ca", pem / "ca.crt", "--workers", 2)
    plain.wait_ready()
    anonymous = turnkeep.TLS(ca=pem / "ca.crt")
    member, stranger = (
        turnkeep.TLS(ca=pem / "ca.crt", cert=pem / f"{name}.crt", key=pem / f"{name}.key")
        for name in ("client", "stranger")
    )
    assert admits(plain, tenant, anonymous) and admits(mutual, tenant, member)
    refused = [(plain, False), (plain, True), (mutual, anonymous), (mutual, stranger)]
    with ThreadPoolExecutor(len(refused)) as pool:
        assert not any(pool.map(lambda attempt: admits(attempt[0], tenant, attempt[1]), refused))

    probe = ("health", "--address", mutual.address, "--ca", pem / "ca.crt")
    identity = ("--cert", pem / "client.crt", "--key", pem / "client.key")
    assert cli(*probe, *identity, "--server-name", "memory.test").stdout == "serving\n"
    assert "TLS" in refusal(*probe, *identity, "--server-name", "other.test")
    assert "does not belong" in refusal("serve", "--listen", "127.0.0.1:0", *flags[:3], pem / "client.key")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (("server.crt", None, None), "both --tls-cert and --tls-key"),
        ((None, None, "ca.crt"), "both --tls-cert and --tls-key"),
        (("absent.crt", "server.key", None), "cannot read .*absent.crt"),
        (("server.key", "server.key", None), "server.key must hold certificates"),
        (("server.crt", "server.crt", None), "server.crt must hold a private key"),
        (("server.crt", "server.key", "client.key"), "client.key must hold certificates"),
        (("expired.crt", "expired.key", None), "valid only from"),
    ],
)
def test_a_bad_file_is_named(pem, files, cause):
    with pytest.raises(StartupError, match=cause):
        server_credentials(*(name and pem / name for name in files))


def test_plaintext_beyond_loopback_is_refused(refusal):
    # With no master key, this could not serve even if the refusal were gone.
    line = refusal("serve", "--listen", "0.0.0.0:0", "--database-url", "postgresql://127.0.0.1:1/none")
    assert "--allow-plaintext" in line
    assert all(map(is_loopback, ("127.0.0.1:1", "127.8.8.8:1", "localhost:1", "[::1]:1")))
    assert not any(map(is_loopback, ("0.0.0.0:1", "0:1", "[::]:1", "192.0.2.1:1")))
