"""The HTTP service's options, and its OpenAPI description, which is made from them and from `Answer`."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec

from arasid.naming.answers import Answer

GuestRate = Annotated[float | None, msgspec.Meta(description="How often a guest may be named.")]


class IdentifyQuery(msgspec.Struct, forbid_unknown_fields=True):
    whole: Annotated[bool, msgspec.Meta(description="One answer for the whole file.")] = False
    per_channel: Annotated[bool, msgspec.Meta(description="Channels are separate rooms.")] = False
    guest_rate: GuestRate = None


class VerifyQuery(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(description="A member.")]
    guest_rate: GuestRate = None


def _fields(kind: type) -> dict[str, Any]:
    return msgspec.json.schema_components([kind])[1][kind.__name__]["properties"]


def _record(**fields: str | dict[str, Any]) -> dict[str, Any]:
    schemas = {name: {"type": own} if isinstance(own, str) else own for name, own in fields.items()}
    return {"type": "object", "properties": schemas, "required": list(fields)}


def _operation(summary: str, returned: dict[str, Any], query: type | None = None) -> dict[str, Any]:
    """With a `query`, it is a POST of an audio file."""
    replies = {
        "200": ("The result.", returned),
        "4XX": ("The request is refused, and `detail` says why.", _record(detail="string")),
        "503": ("The service is busy or stopping, or its home is empty or unreadable.", _record(detail="string")),
    }
    responses = {
        status: {"description": meaning, "content": {"application/json": {"schema": schema}}}
        for status, (meaning, schema) in replies.items()
    }
    if not query:
        return {"get": {"summary": summary, "responses": responses}}
    parameters = [
        {"name": name, "in": "query", "required": "default" not in schema, "schema": schema}
        for name, schema in _fields(query).items()
    ]
    audio = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    body = {"description": "An audio file's bytes.", "required": True, "content": audio}
    return {"post": {"summary": summary, "parameters": parameters, "requestBody": body, "responses": responses}}


def description(*, needs_token: bool) -> dict[str, Any]:
    """An OpenAPI 3.1 document."""
    answer = {name: schema for name, schema in _fields(Answer).items() if name != "extra"}
    verdict = _record(**answer, match={"type": ["boolean", "null"], "description": "Null with nothing to judge."})
    turn = _record(**answer)
    warnings = {"type": "array", "items": {"type": "string"}, "description": "Only if the file is cut or damaged."}
    for record in (turn, verdict):
        record["properties"]["warnings"] = warnings
    members = {"type": "array", "items": _record(name="string", speech_seconds="number")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "arasid", "version": version("arasid")},
        "paths": {
            "/identify": _operation("Who spoke when.", {"type": "array", "items": turn}, IdentifyQuery),
            "/verify": _operation("Is this the member? It is not a lock.", verdict, VerifyQuery),
            "/members": _operation("Who is enrolled.", members),
            "/health": _operation("Whether members can be named now.", _record(status="string", model="string")),
        },
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if needs_token else [],
    }
