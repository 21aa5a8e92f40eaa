"""What is done to the store once a minute."""

import time
from datetime import UTC, datetime, timedelta

from spanhouse_schemas.model.rows import DiskRow, minute_of
from spanhouse_schemas.store.client import Store, quoted

_DAILY_TABLES = ("runs", "findings", "spans", "raw", "ingest_stats", "disks")


def note_disks(store: Store) -> None:
    name = "concat(hostName(), '/', name)" if store.cluster else "name"
    disks = store.rows(
        f"SELECT {name} AS disk, free_space, total_space FROM {_system_table(store, 'disks')} "
        "WHERE NOT is_remote AND NOT startsWith(name, '__')"
    )
    minute = minute_of(time.time_ns()) * 10**9
    store.insert("disks", [DiskRow(minute, *disk) for disk in disks])


def expire(store: Store, days: int, now: datetime | None = None) -> None:
    """Drops each day that ended more than `days` ago."""
    first_kept = (now or datetime.now(UTC)) - timedelta(days=days)
    for table in _DAILY_TABLES:
        _drop_before(store, table, first_kept.strftime("%Y%m%d"))
    _drop_before(store, "trace_minutes", first_kept.strftime("%Y%m"))


def _drop_before(store: Store, table: str, first_kept: str) -> None:
    partitions = store.rows(
        f"SELECT DISTINCT partition_id FROM {_system_table(store, 'parts')} WHERE active AND database = {{db:String}} "
        "AND table IN ({table:String}, {table:String} || '_local') AND partition_id < {kept:String}",
        {"db": store.database, "table": table, "kept": first_kept},
    )
    for (partition,) in partitions:
        store.command(
            f"ALTER TABLE {store.holder_of(table)} DROP PARTITION ID '{int(partition)}' "
            "SETTINGS max_partition_size_to_drop = 0"
        )


def _system_table(store: Store, name: str) -> str:
    return f"clusterAllReplicas({quoted(store.cluster)}, system.{name})" if store.cluster else f"system.{name}"
