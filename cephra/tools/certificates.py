"""Checks the certificates that a site gives."""

from __future__ import annotations

import ssl

LONGEST = 2**16


def clean_certificate(text: str) -> str:
    """Return a certificate in PEM without its indentation. Raise ValueError if the text is none, or holds a key."""
    if len(text) > LONGEST:
        raise ValueError(f"should have at most {LONGEST} characters")
    text = "".join(f"{line.strip()}\n" for line in text.strip().splitlines())
    if "PRIVATE KEY" in text:
        raise ValueError("holds a private key, which every host would see; give the certificate alone")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        raise ValueError("should be the text of a certificate, from -----BEGIN CERTIFICATE----- on") from None
    return text
