"""Where a command's output goes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import typer

STANDARD_OUTPUT = Path("-")


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def print_json(data: object) -> None:
    typer.echo(json.dumps(data, indent=1))


def write_document(content: str | bytes, path: Path, default_name: str) -> Path | None:
    """Write to the path, or under the default name if that is a folder, and return the file's whole path.

    The path `-` stands for standard output, and gives None.
    """
    from cephra import files

    if path == STANDARD_OUTPUT:
        typer.echo(content, nl=False)
        return None
    data = content.encode() if isinstance(content, str) else content
    if path.is_dir():
        path = path / default_name
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device must not be replaced
    else:
        files.write_bytes(path, data)
    return path.absolute()


def publish_document(content: str | bytes, path: Path, default_name: str) -> None:
    """Write the document as `write_document` does, and print the file's path."""
    written = write_document(content, path, default_name)
    if written:
        typer.echo(written)
