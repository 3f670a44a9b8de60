"""Runs the dashboards' queries as Grafana would fill them in."""

import json
import re
import time

from cephra.metrics.grafana import DASHBOARDS


def board(name):
    return json.loads((DASHBOARDS / f"{name}.json").read_text())


def targets(board):
    """Of the panels and the annotations."""
    annotations = [each["target"] for each in board.get("annotations", {}).get("list", [])]
    return [target for panel in board["panels"] for target in panel["targets"]] + annotations


def time_range(start, end):
    """Grafana's own variables."""
    first, last = int(start * 1000), int(end * 1000)
    span = f"time >= {first}ms AND time <= {last}ms"
    return {"timeFilter": span, "__from": str(first), "__to": str(last), "__interval": "1s"}


def filled(query, values):
    return re.sub(r"\$\{?(\w+)\}?", lambda word: values[word[1]], query)


def assert_every_query_has_data(database, run, *names):
    for name in names:
        _assert_board(database, run, board(name))


def _assert_board(database, run, board):
    """Each column must have a value for some workload: a read has no write latency."""
    values, options = time_range(run["started"], time.time()), {"workload": [""]}

    def rows(query, workload=""):
        found = database.query(filled(query, {**values, "workload": workload}))
        assert found, query
        return found

    for variable in board["templating"]["list"]:
        if variable["type"] == "custom":
            values[variable["name"]] = variable["current"]["value"]
            continue
        options[variable["name"]] = offered = [row["value"] for row in rows(variable["query"])]
        values[variable["name"]] = f"({'|'.join(offered)})" if variable["multi"] else run["id"]
    assert run["id"] in options["run"]
    for target in targets(board):
        if '"watts"' in target["query"]:  # the lab's hosts have no power meter
            continue
        found = [row for workload in options["workload"] for row in rows(target["query"], workload)]
        assert [column for column in found[0] if all(row[column] is None for row in found)] == [], target["query"]
