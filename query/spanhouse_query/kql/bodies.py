"""Joins `spans` to the bodies in `raw`, after each side has been filtered and narrowed."""

from collections.abc import Sequence
from dataclasses import replace

from spanhouse_query.kql.expressions import Apply, Expr, Output, Ref, refs, rewrite, walk
from spanhouse_query.kql.indexes import (
    MINUTE,
    START_MINUTE,
    TIMESTAMP,
    TRACE_ID,
    candidates,
    is_among,
    is_selective,
    names_traces,
)
from spanhouse_query.kql.relations import Join, Scan, Select, output
from spanhouse_query.kql.types import BOOL, LONG, STRING
from spanhouse_schemas.store.catalog import SPANS, Table

BODY_COLUMNS = frozenset(column.name for column in SPANS.columns if column.in_body)

_FEW_ROWS = 20_000
_RAW = Scan(Table("raw", "", (), "raw"), final=False, planned=True)
_ROW_KEY = (TIMESTAMP, TRACE_ID, Ref("span_id", STRING))
_BODY_KEY = ((Ref("digest", LONG), Ref("body", LONG)), (MINUTE, START_MINUTE))


def with_bodies(select: Select, values: Sequence[Expr]) -> tuple[Select, Sequence[Expr]]:
    """`select` scans `spans`. It stays as it is unless it reads a body."""
    if _has_bodies(*values) and wants_few_rows(select, values):
        # Choose the rows first, and read the bodies of only those.
        chosen = select.shared()
        key = is_among(_ROW_KEY, chosen, tuple(map(output, _ROW_KEY)))
        in_raw = is_among((MINUTE, TRACE_ID), chosen, (output(START_MINUTE), output(TRACE_ID)))
        return _joined(replace(select, where=(key,)), values, in_raw)
    return _joined(select, values) if _has_bodies(*values, *select.clauses()) else (select, values)


def _has_bodies(*values: Expr) -> bool:
    return not BODY_COLUMNS.isdisjoint(refs(*values))


def _needs_only_bodies(value: Expr) -> bool:
    if not value.row_bound or value.has_aggregate or value.has_window or value.is_volatile:
        return False
    in_lambda = any(isinstance(part, Apply) and part.name == "variable" for part in walk(value))
    return not in_lambda and refs(value) <= BODY_COLUMNS


def wants_few_rows(select: Select, values: Sequence[Expr]) -> bool:
    is_cut = select.limit is not None and select.limit <= _FEW_ROWS and not select.limit_by
    return is_cut and select.group_by is None and not any(value.has_window for value in values)


def _joined(select: Select, values: Sequence[Expr], in_raw: Expr | None = None) -> tuple[Select, Sequence[Expr]]:
    on_spans: list[Expr] = []
    on_bodies: list[Expr] = []
    on_both: list[Expr] = []
    for condition in select.where:
        used = refs(condition)
        if condition.is_volatile or (used & BODY_COLUMNS and used - BODY_COLUMNS):
            on_both.append(condition)
        else:
            (on_bodies if used & BODY_COLUMNS else on_spans).append(condition)
    spans = Select(select.source, (), tuple(on_spans))
    if in_raw is None and on_spans:
        count = 2 if any(map(names_traces, on_spans)) else 1
        in_raw = is_among((MINUTE, TRACE_ID)[:count], candidates(SPANS, on_spans), (START_MINUTE, TRACE_ID)[:count])
    bodies = Select(_RAW, (), (in_raw, *on_bodies) if in_raw else tuple(on_bodies))

    # The right side is held in memory: the digests that passed a filter if no more is needed, else the narrow rows.
    rest = [*values, *on_both, *replace(select, where=()).clauses()]
    holds_bodies = bool(on_bodies) and not _has_bodies(*rest)

    columns: dict[Ref | int, Ref] = {}

    def column(value: Expr, of_bodies: bool) -> Expr:
        # A grouping key must be the same column wherever it stands.
        sides = (None, value) if of_bodies == holds_bodies else (value, None)
        return columns.setdefault(value if isinstance(value, Ref) else id(value), Ref(Output(sides), value.type))

    # When most bodies will find their span, boil them down before the join, which may have to spill them to disk.
    computes_first = not is_selective(spans)

    def change(part: Expr) -> Expr | None:
        if isinstance(part, Ref):
            return column(part, part.key in BODY_COLUMNS)
        return column(part, True) if computes_first and _needs_only_bodies(part) else None

    def seen(value: Expr) -> Expr:
        return rewrite(value, change)

    on = tuple(Apply("{0} = {1}", (column(body, True), column(span, False)), BOOL) for body, span in _BODY_KEY)
    # Both kinds of join skip the copies that a resend leaves in `raw`.
    source = Join("LEFT SEMI", (spans, bodies), on) if holds_bodies else Join("ANY INNER", (bodies, spans), on)
    result = replace(
        select,
        source=source,
        where=tuple(map(seen, on_both)),
        group_by=select.group_by and tuple(map(seen, select.group_by)),
        order=tuple(key._replace(value=seen(key.value)) for key in select.order),
        limit_by=tuple(map(seen, select.limit_by)),
    )
    return result, list(map(seen, values))
