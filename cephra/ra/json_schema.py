"""The JSON Schema of site and RA files, for editors."""

from __future__ import annotations

from typing import Any

from cephra.ra.schema import Settings

Schema = dict[str, Any]
NULL = {"type": "null"}
LEFT_OUT = ("required", "title", "default", "format", "writeOnly")


def generate() -> Schema:
    """Make the schema. It is looser than the settings' own: a file is one layer, so any key may be missing or null."""
    strict = Settings.model_json_schema()
    definitions = {name: _loosen_section(section) for name, section in strict.pop("$defs").items()}
    definitions["Settings"] = _loosen_section(strict)
    top_keys = definitions["Settings"]["properties"]
    top_keys["experiment"]["anyOf"].append(_refer_to("Experiment"))
    top_keys["extends"] = {"description": "In an RA: what it builds on.", "type": ["string", "array"]}
    top_keys["overrides"] = {
        "description": "In a site: settings for one RA.",
        "additionalProperties": _refer_to("Settings"),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cephra site or reference architecture",
        "type": "object",
        "required": ["cephra"],
        "properties": {"cephra": _refer_to("Settings")},
        "$defs": definitions,
    }


def _refer_to(definition: str) -> Schema:
    return {"$ref": f"#/$defs/{definition}"}


def _loosen_section(section: Schema) -> Schema:
    loose = {keyword: value for keyword, value in section.items() if keyword not in LEFT_OUT}
    loose["properties"] = {name: _loosen_field(field) for name, field in section["properties"].items()}
    return loose


def _loosen_field(field: Schema) -> Schema:
    # `oneOf` is one value or a sweep. The sweep comes last, and its forms include the single value.
    alternatives = field.get("anyOf") or field.get("oneOf", [field])[-1:]
    forms = []
    for alternative in alternatives:
        if alternative != NULL:
            forms += _list_written_forms(alternative)
    description = {"description": field["description"]} if "description" in field else {}
    return {**description, "anyOf": [*forms, NULL]}


def _list_written_forms(kind: Schema) -> list[Schema]:
    """List how a value may be written: a number may carry a unit, and one value may stand for a list."""
    if "$ref" in kind or "enum" in kind:
        return [{keyword: kind[keyword] for keyword in ("$ref", "enum") if keyword in kind}]
    if kind.get("format") == "password":
        return [{"type": "string"}, {"type": "object", "properties": {"pillar": {"type": "string"}}}]
    if kind.get("format") == "scalar":
        return [{"type": ["string", "number", "boolean"]}]
    if kind["type"] in ("integer", "number"):
        return [{"type": ["number", "string"]}]
    if kind["type"] == "array":
        items = _list_written_forms(kind["items"])
        return [{"type": "array", "items": {"anyOf": items}}, *items]
    if kind["type"] == "object":
        return [_loosen_map(kind)]
    return [{"type": kind["type"]}]


def _loosen_map(kind: Schema) -> Schema:
    values = kind.get("additionalProperties", True)
    if values is True:  # a map of anything holds settings, as a variant does
        return _refer_to("Settings")
    if values.get("type") == "string":
        return {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}
    return {"type": "object", "additionalProperties": _loosen_field(values)}
