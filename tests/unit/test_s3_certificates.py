"""An endpoint whose certificates, like cephadm's own, have no key identifiers and no key usage."""

import contextlib
import datetime
import ipaddress
import ssl

import pytest
import s3_server
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cephra.tools.generator.s3_client import Connection, Unreachable

PEM = serialization.Encoding.PEM


def certificate(subject, key, signing_key, address=None):
    def name(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    dates = datetime.datetime(2020, 1, 1), datetime.datetime(2120, 1, 1)
    builder = x509.CertificateBuilder(name("root"), name(subject), key.public_key(), 1, *dates)
    builder = builder.add_extension(x509.BasicConstraints(ca=address is None, path_length=None), critical=True)
    if address:
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        builder = builder.add_extension(names, critical=False)
    return builder.sign(signing_key, hashes.SHA256()).public_bytes(PEM).decode()


@pytest.fixture
def status_through_tls(tmp_path, monkeypatch):
    create_default_context = ssl.create_default_context

    def as_in_python_3_13(**arguments):
        context = create_default_context(**arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def status(address="127.0.0.1", is_signed_by_root=True):
        root_key, other_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()
        served = certificate("gateway", key, root_key if is_signed_by_root else other_key, address)
        (tmp_path / "gateway.pem").write_text(private + served)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "gateway.pem")
        with s3_server.gateway(tls=context) as gateway:
            access = {**gateway.access, "certificate": certificate("root", root_key, root_key)}
            with contextlib.closing(Connection(access, timeout_s=30)) as connection:
                return connection.request("GET", "/").status

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    return status


def test_it_is_trusted(status_through_tls):
    assert status_through_tls() == 200


def test_its_name_is_still_verified(status_through_tls):
    with pytest.raises(Unreachable, match="IP address mismatch"):
        status_through_tls(address="192.0.2.1")


def test_its_chain_is_still_verified(status_through_tls):
    with pytest.raises(Unreachable, match="certificate signature failure"):
        status_through_tls(is_signed_by_root=False)
