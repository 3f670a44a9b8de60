"""The JSON Schema of site and RA files, for editors."""

from __future__ import annotations

from typing import Any

from cephra.ra.schema import Settings

NUMBERS = ("integer", "number")
LEFT_OUT = ("required", "title", "default", "format", "writeOnly")


def generate() -> dict[str, Any]:
    """Looser than the settings' own model: a file is one layer, so any key may be missing or null."""
    model = Settings.model_json_schema()
    definitions = {name: _section(part) for name, part in model.pop("$defs").items()}
    definitions["Settings"] = settings = _section(model)
    settings["properties"]["experiment"]["anyOf"].append(_to("Experiment"))
    settings["properties"] |= {
        "extends": {"description": "In an RA: what it builds on.", "type": ["string", "array"]},
        "overrides": {"description": "In a site: settings for one RA.", "additionalProperties": _to("Settings")},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cephra site or reference architecture",
        "type": "object",
        "required": ["cephra"],
        "properties": {"cephra": _to("Settings")},
        "$defs": definitions,
    }


def _to(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _section(model: dict[str, Any]) -> dict[str, Any]:
    section = {key: value for key, value in model.items() if key not in LEFT_OUT}
    return {**section, "properties": {name: _field(field) for name, field in model["properties"].items()}}


def _field(field: dict[str, Any]) -> dict[str, Any]:
    choices = [
        choice for kind in field.get("anyOf") or field.get("oneOf", [field])[-1:] for choice in _as_written(kind)
    ]
    described = {"description": field["description"]} if "description" in field else {}
    return {**described, "anyOf": [*(choice for choice in choices if choice != {"type": "null"}), {"type": "null"}]}


def _as_written(kind: dict[str, Any]) -> list[dict[str, Any]]:
    """Numbers may carry units, one value may stand for a list, and an option's value is any scalar."""
    if "$ref" in kind or "enum" in kind:
        return [{key: kind[key] for key in ("$ref", "enum") if key in kind}]
    if kind.get("format") == "password":
        return [{"type": "string"}, {"type": "object", "properties": {"pillar": {"type": "string"}}}]
    if kind.get("format") == "scalar":
        return [{"type": ["string", "number", "boolean"]}]
    if kind["type"] in NUMBERS:
        return [{"type": ["number", "string"]}]
    if kind["type"] == "array":
        items = _as_written(kind["items"])
        return [{"type": "array", "items": {"anyOf": items}}, *items]
    if kind["type"] == "object":
        if (values := kind.get("additionalProperties", True)) is True:
            return [_to("Settings")]
        scalar = {"type": ["string", "number", "boolean", "null"]}
        return [
            {"type": "object", "additionalProperties": scalar if values.get("type") == "string" else _field(values)}
        ]
    return [{"type": kind["type"]}]
