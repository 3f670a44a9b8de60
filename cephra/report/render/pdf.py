"""Turns an HTML page into a PDF, with WeasyPrint."""

from __future__ import annotations

import logging

from cephra.errors import CephraError


def render(page: str) -> bytes:
    """Return the page as a PDF. WeasyPrint is an optional dependency, so it is imported only here."""
    try:
        import weasyprint
    except (ImportError, OSError) as error:
        raise CephraError(
            f"--pdf needs WeasyPrint and Pango: `pip install weasyprint`, and your system's Pango package. ({error})"
        ) from None
    # WeasyPrint warns of each style that is meant for screens or for SVG.
    logging.getLogger("weasyprint").setLevel(logging.ERROR)
    # A logo must not make it read a file or ask a server.
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    return bytes(weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf())
