"""The columns of a row type, and rows as Arrow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import pyarrow as pa
from msgspec import Meta, Struct
from msgspec.structs import astuple

from spanhouse_schemas.model.rows import Digest, Json, Nanos

_TYPES: dict[Any, tuple[Any, str]] = {
    str: (pa.string(), "string"),
    bytes: (pa.binary(), "string"),
    bool: (pa.bool_(), "bool"),
    int: (pa.int64(), "long"),
    int | None: (pa.int64(), "long"),
    float: (pa.float64(), "real"),
    float | None: (pa.float64(), "real"),
    list[int]: (pa.list_(pa.int64()), "dynamic"),
    Nanos: (pa.timestamp("ns", "UTC"), "datetime"),
    Json: (pa.string(), "dynamic"),
    Digest: (pa.uint64(), "long"),
}


@dataclass(frozen=True)
class Field:
    name: str
    arrow_type: Any
    kql_type: str
    nullable: bool
    description: str


@cache
def fields_of(row_type: type[Struct]) -> tuple[Field, ...]:
    return tuple(_field(name, hint) for name, hint in get_type_hints(row_type, include_extras=True).items())


def _field(name: str, hint: Any) -> Field:
    description = ""
    if get_origin(hint) is Annotated and isinstance(get_args(hint)[-1], Meta):
        plain, *marks, meta = get_args(hint)
        hint, description = Annotated[plain, *marks] if marks else plain, meta.description
    arrow_type, kql_type = _TYPES[str if get_origin(hint) is Literal else hint]
    return Field(name, arrow_type, kql_type, type(None) in get_args(hint), description)


def to_arrow(rows: Sequence[Struct]) -> pa.Table:
    """Rows of one type, at least one."""
    records = pa.array(list(map(astuple, rows)), _struct_of(type(rows[0])))
    return pa.Table.from_struct_array(records)


@cache
def _struct_of(row_type: type[Struct]) -> pa.StructType:
    return pa.struct(pa.field(field.name, field.arrow_type, field.nullable) for field in fields_of(row_type))
