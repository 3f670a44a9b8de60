"""Where a command's document goes."""

from __future__ import annotations

from pathlib import Path

import typer

from cephra import files

STANDARD = Path("-")


def deliver(content: str | bytes, path: Path, name: str) -> Path | None:
    """To standard output for `-`, and under `name` in a folder. Returns the file's path."""
    if path == STANDARD:
        typer.echo(content, nl=False)
        return None
    data = content.encode() if isinstance(content, str) else content
    path = path / name if path.is_dir() else path
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device must not be replaced
    else:
        files.write_bytes(path, data)
    return path.absolute()


def publish(content: str | bytes, path: Path, name: str) -> None:
    """Deliver it, and print the file's path."""
    if written := deliver(content, path, name):
        typer.echo(written)
