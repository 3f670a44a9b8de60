"""Runs the dashboards' queries as Grafana would fill them in."""

import json
import re

from cephra.metrics.grafana import DASHBOARDS


def assert_every_query_has_data(database, run, *names):
    for name in names:
        board, values = json.loads((DASHBOARDS / f"{name}.json").read_text()), {}
        macros = {"timeFilter": f"time >= {int(run['started'] * 1000)}ms AND time <= now()", "__interval": "1s"}

        def rows(query, known=values, macros=macros):
            found = database.query(re.sub(r"\$(\w+)", lambda word: {**macros, **known}[word[1]], query))
            assert found, query
            return found

        for variable in board["templating"]["list"]:
            options = [row["value"] for row in rows(variable["query"])]
            chosen = f"({'|'.join(options)})" if variable["multi"] else options[0]
            values[variable["name"]] = run["id"] if variable["name"] in ("run", "other") else chosen
            assert variable["name"] != "run" or run["id"] in options
        targets = [target for panel in board["panels"] for target in panel["targets"]]
        for target in targets + [each["target"] for each in board.get("annotations", {}).get("list", [])]:
            found = rows(target["query"])
            assert [column for column in found[0] if all(row[column] is None for row in found)] == [], target["query"]
