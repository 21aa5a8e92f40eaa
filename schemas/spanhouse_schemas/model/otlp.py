"""OTLP attribute values to plain Python values, and back."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

SPAN_KINDS = ("internal", "internal", "server", "client", "producer", "consumer")
"""By OTLP's number, where 0 is "unspecified"."""


MAX_NESTING = 30
"""Protobuf's own parsers stop just above this."""


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"attributes may be nested at most {MAX_NESTING} levels deep")


def decode_attributes(pairs: Sequence[KeyValue], depth: int = 0) -> dict[str, Any]:
    return {
        pair.key: (value := pair.value).string_value or value.int_value or decode_value(value, depth)
        for pair in pairs[:]  # protobuf makes a list faster than it iterates
    }


def decode_value(value: AnyValue, depth: int = 0) -> Any:
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "array_value" | "kvlist_value" if depth >= MAX_NESTING:
            raise TooDeep
        case "array_value":
            return [item.string_value or decode_value(item, depth + 1) for item in value.array_value.values]
        case "kvlist_value":
            return decode_attributes(value.kvlist_value.values, depth + 1)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case None:
            return None
        case field:
            return getattr(value, field)


def encode_attributes(values: Mapping[str, Any]) -> list[Any]:
    """For a message's constructor, which reads dictionaries three times as fast as it copies messages."""
    return [{"key": key, "value": encode_value(value)} for key, value in values.items()]


def encode_value(value: Any) -> dict[str, Any]:
    match value:
        case str():
            return {"string_value": value}
        case None:
            return {}
        case bool():
            return {"bool_value": value}
        case int() if -(2**63) <= value < 2**63:
            return {"int_value": value}
        case float():
            return {"double_value": value}
        case list() | tuple():
            return {"array_value": {"values": [encode_value(item) for item in value]}}
        case dict():
            return {"kvlist_value": {"values": encode_attributes(value)}}
        case _:
            return {"string_value": str(value)}
