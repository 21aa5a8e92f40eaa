"""Lengths of time covered by spans that may overlap."""

from collections.abc import Iterable

Interval = tuple[int, int]

_LATEST = 2**63


def covered(intervals: Iterable[Interval]) -> int:
    return covered_within(0, _LATEST, intervals)


def covered_within(first: int, last: int, intervals: Iterable[Interval]) -> int:
    total, reached = 0, first
    for start, end in sorted(intervals):
        if end > last:
            end = last
        if end > reached and end > start:
            total += end - (start if start > reached else reached)
            reached = end
    return total


def without(whole: Interval, holes: Iterable[Interval]) -> list[Interval]:
    pieces = []
    start, end = whole
    for hole_start, hole_end in sorted(holes):
        pieces.append((start, min(end, hole_start)))
        start = max(start, hole_end)
    return [(first, last) for first, last in (*pieces, (start, end)) if first < last]
