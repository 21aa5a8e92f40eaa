"""Queries over stored spans: the planner's rewrites keep the answer, and read no more than they need."""

from random import Random

import pytest

from spanhouse_query.kql.times import MILLISECOND
from tests.support.spans import EPOCH, agent, request, tool, trace_id

RUNS = 30
MINUTE = 60_000


@pytest.fixture(scope="module")
def stored(module_pipeline):
    spans = []
    for run in range(1, RUNS + 1):
        start = run * MINUTE
        body = {"gen_ai.tool.call.arguments": f"order {run}", "gen_ai.tool.call.result": "ok" * (run % 3), "n": run}
        spans += [
            agent(1, 0, f"agent{run % 2}", start, start + 2 * MINUTE, trace=run),
            tool(2, 1, "fetch", start + MINUTE, start + MINUTE + run, body, trace=run),
        ]
    # Sent twice, so that `raw` holds copies.
    for _ in range(2):
        module_pipeline.receive(request(*spans))
        module_pipeline.settle()
    return module_pipeline


@pytest.fixture
def sql_of(stored):
    return lambda text: stored.statements(text)[-1]


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        ("where input has 'order' | count", [[RUNS]]),
        ("where output == 'okok' | summarize count() by agent | sort by agent asc", [["agent0", 5], ["agent1", 5]]),
        ("where input endswith tostring(toint(duration_ms)) | count", [[RUNS]]),
        ("where output == '' or agent == 'agent1' | count", [[20]]),
        ("summarize sum(toint(attributes.n)), sum(strlen(output))", [[465, 60]]),
        ("top 2 by timestamp | project input", [["order 30"], ["order 29"]]),
        ("where output == 'ok' | top 2 by duration_ms asc | project input", [["order 1"], ["order 4"]]),
        ("top 1 by toint(attributes.n) asc | project input, duration_ms", [["order 1", 1.0]]),
        ("top 3 by timestamp | where output == 'ok' | project input", [["order 28"]]),
        ("take 7 | summarize dcount(input)", [[7]]),
        ("sample 7 | summarize dcount(input)", [[7]]),
        ("sort by timestamp asc | project before = prev(input) | take 2", [[""], ["order 1"]]),
        ("partition by agent (top 1 by timestamp) | project input", [["order 30"], ["order 29"]]),
        ("extend key = 'n' | where attributes[key] == 3 | project input", [["order 3"]]),
        (f"where trace_id in ('{trace_id(4)}', 'other') | project input", [["order 4"]]),
        (f"where trace_id == '{trace_id(4)}' or duration_ms == 5 | count", [[2]]),
        (f"where trace_id != '{trace_id(4)}' | count", [[RUNS - 1]]),
        (
            "mv-apply key = bag_keys(attributes) on (where key == 'n' | summarize n = count()) | summarize sum(n)",
            [[RUNS]],
        ),
    ],
)
def test_each_span_meets_its_body_once(stored, steps, rows):
    assert stored.rows(f"spans | where kind == 'tool' | {steps}") == rows


@pytest.mark.parametrize(
    ("kind", "few_on_the_left", "few_on_the_right"),
    [
        ("inner", 2, 2),
        ("innerunique", 2, 2),
        ("leftouter", 2, RUNS),
        ("rightouter", RUNS, 2),
        ("fullouter", RUNS, RUNS),
        ("leftsemi", 2, 2),
        ("rightsemi", 2, 2),
        ("leftanti", 0, RUNS - 2),
        ("rightanti", RUNS - 2, 0),
    ],
)
def test_a_join_that_looks_traces_up_keeps_unmatched_rows(stored, kind, few_on_the_left, few_on_the_right):
    sides = "let few = runs | take 2; let tools = spans | where kind == 'tool';"
    assert stored.rows(f"{sides} few | join kind={kind} tools on trace_id | count") == [[few_on_the_left]]
    assert stored.rows(f"{sides} tools | join kind={kind} few on trace_id | count") == [[few_on_the_right]]


@pytest.mark.parametrize(
    "text",
    [
        "spans | extend copy = input | summarize count() by tool",
        "spans | join kind=inner spans on span_id | project tool",
        "union spans, spans | take 5 | project tool",
        "dependencies | summarize count() by tostring(customDimensions['gen_ai.tool.name'])",
        "customEvents | where name == 'AgentToolExecution' | take 9 | distinct tostring(customDimensions.ToolName)",
    ],
)
def test_bodies_and_json_are_left_alone_unless_used(sql_of, text):
    sql = sql_of(text)
    assert "FROM raw" not in sql
    assert "JSON" not in sql


def test_a_filter_rules_out_parts_of_a_view(sql_of):
    assert "UNION" not in sql_of("customEvents | where customDimensions.EventType == 'ToolEnd' | count")


@pytest.mark.parametrize(
    "text",
    [
        "trace_tree('ab')",
        "runs | where trace_id in ('ab', 'cd')",
        "spans | summarize count() by trace_id | where trace_id == 'ab'",
        "findings | join kind=inner spans on trace_id",
        "union dependencies, traces | where operation_Id == 'ab'",
    ],
)
def test_a_trace_is_looked_up(sql_of, text):
    assert "trace_minutes" in sql_of(text)


def test_whole_rows_are_read_only_where_a_filter_matches(sql_of):
    looks_first = "IN (SELECT (toStartOfMinute(timestamp)) AS member FROM spans WHERE"
    assert looks_first in sql_of("spans | where duration_ms == 7")
    assert looks_first not in sql_of("spans | where duration_ms == 7 | project name")


def test_looking_first_sees_no_replaced_row(pipeline):
    pipeline.store.command("SYSTEM STOP MERGES spans")
    pipeline.send(tool(2, 1))
    pipeline.send(agent(1))
    assert pipeline.rows("spans | where agent == ''") == []
    assert len(pipeline.rows("spans | where kind == 'tool' and assert(agent == 'triage', 'replaced')")) == 1


def test_a_large_share_of_traces_is_not_looked_up(sql_of):
    assert "trace_minutes" not in sql_of("runs | where trace_id in ((spans | where agent == 'a' | project trace_id))")


def test_the_time_range(stored):
    def at(minutes):
        return EPOCH // 100 + minutes * MINUTE * MILLISECOND

    window = {"start": at(3), "end": at(5)}
    assert stored.rows("runs | count", **window) == [[3]]
    assert stored.rows("runs | summarize count(), min(timestamp) < ago(4m)", **window, now=at(6)) == [[3, False]]
    assert stored.rows("runs | summarize min(timestamp) < ago(4m)", **window, now=at(6), range_on="end_time") == [
        [True]
    ]
    assert stored.rows("runs | where timestamp < _from | count", **window) == [[2]]
    assert stored.rows(f"trace_tree('{trace_id(20)}') | where not(derived) | count", **window) == [[2]]


def test_a_repeated_query_sees_new_rows(pipeline):
    for run in (1, 2):
        pipeline.send(agent(1, trace=run))
        assert pipeline.rows("print toscalar(runs | count)") == [[run]]


SOURCES = (
    "spans | project t = timestamp, id = strcat(trace_id, span_id), trace_id, k = kind, body = input, bag = attributes",
    "dependencies | project t = timestamp, id = strcat(operation_Id, id), trace_id = operation_Id, k = name, "
    "body = resultCode, bag = customDimensions",
    "customEvents | project t = timestamp, id = strcat(operation_Id, operation_ParentId, customDimensions.EventType), "
    "trace_id = operation_Id, k = name, body = tostring(customDimensions.ToolOutput), bag = customDimensions",
)
STEPS = (
    "where k in ('tool', 'AgentExecution', 'execute_tool fetch')",
    "where body has 'ok' or body endswith '1'",
    "where bag.n > 10 or bag.EventType == 'ToolEnd'",
    "where bag['gen_ai.operation.name'] != 'execute_tool'",
    "where strlen(body) < strlen(k)",
    "where t > datetime(2027-01-01 00:10)",
    f"where trace_id in ('{trace_id(11)}', '{trace_id(21)}')",
    "top 9 by t, id",
    "top 9 by body, id",
    "sort by id | extend body = prev(body)",
    "join kind=leftsemi (runs | top 12 by timestamp) on trace_id",
)
ENDS = ("count", "project id, body, bag.n", "summarize max(body), sum(toint(bag.n)) by k, tostring(bag.ToolName)")


def test_planning_changes_no_answer(stored):
    """Nothing is moved into materialize(), so the same steps after it run as they are written."""
    for seed in range(24):
        random = Random(seed)
        source, steps = SOURCES[seed % 3], " | ".join([*random.sample(STEPS, 2), random.choice(ENDS)])
        as_written = stored.rows(f"materialize({source} | extend bag = parse_json(tostring(bag))) | {steps}")
        assert sorted(stored.rows(f"{source} | {steps}"), key=repr) == sorted(as_written, key=repr), (source, steps)


@pytest.mark.parametrize(
    ("members", "filler", "steps"),
    [
        ([trace_id(3), trace_id(4)], "x", "where trace_id in (list) | count"),
        (["agent0", "é'\\"], "x", "summarize countif(agent !in (list)), countif(strcat('É', \"'\\\\\") in~ (list))"),
        (["AGENT1", ""], "x", "summarize count() by known = tool in~ (list) or agent in~ (list) | sort by known"),
        (["3", "ok"], "x", "where attributes.n in (list) or attributes.none in (list) | project input"),
        ([3, 29, -1], 1000, "extend n = toint(attributes.n) | summarize countif(n in (list)), countif(n !in (list))"),
        ([3, 29], 1000, "where attributes.n in (list) or duration_ms in (list) | count"),
    ],
)
def test_a_long_list_means_what_a_short_one_does(stored, members, filler, steps):
    def answer(values):
        return stored.rows(f"declare query_parameters(list:dynamic); spans | {steps}", {"list": values})

    others = [filler + type(filler)(number) for number in range(1500)]
    assert answer(members + others) == answer(members) != answer(others)


def test_a_list_may_hold_a_whole_result(stored):
    ids = "toscalar(range n from 2 to 100000 step 1 | summarize make_set(strcat(strrep('0', 30), n)))"
    assert stored.rows(f"let ids = {ids}; print strcat(strrep('0', 30), 7) in (ids), '1' in (ids)") == [[True, False]]


def test_an_assertion_beside_a_test_of_bodies_sees_only_the_rows_that_reach_it(stored):
    query = "spans | where kind == 'tool' | where input != '' or assert(agent == 'nobody', 'reached') | count"
    assert stored.rows(query) == [[RUNS]]
