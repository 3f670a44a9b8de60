"""Runs the dashboards' queries as Grafana would fill them in."""

import json
import re

from cephra.metrics.grafana import DASHBOARDS


def assert_every_query_has_data(database, run, *names):
    for name in names:
        _assert_board(database, run, json.loads((DASHBOARDS / f"{name}.json").read_text()))


def _assert_board(database, run, board):
    """Each column must have a value for some workload: a read has no write latency."""
    values = {"timeFilter": f"time >= {int(run['started'] * 1000)}ms AND time <= now()", "__interval": "1s"}
    options = {"workload": [""]}

    def rows(query, workload=""):
        found = database.query(re.sub(r"\$(\w+)", lambda word: {**values, "workload": workload}[word[1]], query))
        assert found, query
        return found

    for variable in board["templating"]["list"]:
        options[variable["name"]] = offered = [row["value"] for row in rows(variable["query"])]
        values[variable["name"]] = f"({'|'.join(offered)})" if variable["multi"] else run["id"]
    assert run["id"] in options["run"]
    targets = [target for panel in board["panels"] for target in panel["targets"]]
    for target in targets + [each["target"] for each in board.get("annotations", {}).get("list", [])]:
        found = [row for workload in options["workload"] for row in rows(target["query"], workload)]
        assert [column for column in found[0] if all(row[column] is None for row in found)] == [], target["query"]
