"""cephra's dashboards. `make dashboards` writes them to dashboards/, and a test holds those files to this one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import barchart, common, dashboard, stat, table, timeseries, xychart
from grafana_foundation_sdk.cog import builder, variants
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.xychart import SeriesMapping

from cephra.metrics.grafana import DASHBOARDS, UID
from cephra.node.bench import samplers
from cephra.node.bench.sampler import HOST_MEASUREMENT
from cephra.node.bench.usage import HostSampler

SOURCE = models.DataSourceRef(type_val="influxdb", uid=UID)
RUN = "\"run\" = '$run'"
NOW = f"{RUN} AND $timeFilter"
NEAR = "time >= ${__from}ms - $within AND time <= ${__to}ms + $within"
"""Selects beyond the time range, but within bounds: without any, InfluxDB 3 lists one day's tags, or fails."""
WITHIN = "1d,7d,30d,90d,365d,3650d"
DEFAULT_WITHIN = "30d"
VALID = '"valid" = true'
STEPS = f'SELECT "text" FROM "cephra_step" WHERE {NOW} AND "event" = \'start\''

Panel = TypeVar("Panel", timeseries.Panel, stat.Panel, barchart.Panel, table.Panel, xychart.Panel)


class InfluxQL(variants.Dataquery, builder.Builder[variants.Dataquery]):
    """A panel's query of InfluxDB, which the SDK does not offer."""

    def __init__(self, query: str, **options: Any) -> None:
        self._json = {"rawQuery": True, "query": query, **options}

    def build(self) -> InfluxQL:
        return self

    def to_json(self) -> dict[str, Any]:
        return self._json


def place_panel(panel: Panel, title: str, span: int, height: int, *queries: tuple[str, str | None]) -> Panel:
    """Give a panel its title, size and queries. Each query comes with its series' name, or with None for a table."""
    panel = panel.title(title).datasource(SOURCE).span(span).height(height)
    for letter, (query, alias) in zip("ABC", queries, strict=False):
        shape = {"resultFormat": "time_series", "alias": alias} if alias else {"resultFormat": "table"}
        panel = panel.with_target(InfluxQL(query, refId=letter, **shape))
    return panel


def make_legend(*columns: str) -> common.VizLegendOptions:
    mode = kinds.LegendDisplayMode.TABLE if columns else kinds.LegendDisplayMode.LIST
    return common.VizLegendOptions().show_legend(True).display_mode(mode).calcs(list(columns))


def select_over_time(measurement: str, columns: str, by: str = "", where: str = "") -> str:
    tags = "".join(f', "{tag}"' for tag in by.split())
    return f'SELECT {columns} FROM "{measurement}" WHERE {NOW}{where} GROUP BY time($__interval){tags} fill(null)'


def make_line_chart(title: str, unit: str, query: str, alias: str, span: int = 12) -> timeseries.Panel:
    panel = timeseries.Panel().unit(unit).min(0).span_nulls(3000).legend(make_legend())
    return place_panel(panel, title, span, 8, (query, alias))


def make_progress_figure(title: str, field: str, unit: str, span: int) -> stat.Panel:
    reduced = common.ReduceDataOptions().calcs(["lastNotNull"]).fields("/^(?!Time$)/")
    panel = stat.Panel().unit(unit).reduce_options(reduced).graph_mode(kinds.BigValueGraphMode.NONE)
    query = f'SELECT last("{field}") FROM "cephra_progress" WHERE {NOW}'
    return place_panel(panel.color_mode(kinds.BigValueColorMode.NONE), title, span, 3, (query, None))


def make_bar_chart(title: str, unit: str, query: str, name: str, span: int = 12) -> barchart.Panel:
    """Make a chart with a bar for each value of the tag `name`."""
    panel = barchart.Panel().unit(unit).x_field(name).orientation(kinds.VizOrientation.HORIZONTAL).legend(make_legend())
    return place_panel(panel.with_transformation(hide_time_column()), title, span, 10, (query, None))


def hide_time_column() -> models.DataTransformerConfig:
    return models.DataTransformerConfig(id_val="organize", options={"excludeByName": {"Time": True}})


def make_tag_variable(name: str, measurement: str, key: str, where: str = NEAR) -> dashboard.QueryVariable:
    query = f'SHOW TAG VALUES FROM "{measurement}" WITH KEY = "{key}" WHERE {where}'
    order = models.VariableSort.ALPHABETICAL_DESC if key == "run" else models.VariableSort.ALPHABETICAL_ASC
    refresh = models.VariableRefresh.ON_TIME_RANGE_CHANGED
    return dashboard.QueryVariable(name).datasource(SOURCE).query(query).sort(order).refresh(refresh)


def make_within_variable() -> dashboard.CustomVariable:
    options = {span: models.VariableOption(span == DEFAULT_WITHIN, span, span) for span in WITHIN.split(",")}
    variable = dashboard.CustomVariable("within").label("runs within").values(WITHIN)
    variable = variable.description("How far before and after the time range runs and results are looked for")
    return variable.options(list(options.values())).current(options[DEFAULT_WITHIN])


def start_dashboard(name: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("cephra").type(models.DashboardLinkType.DASHBOARDS).tags([UID])
    board = dashboard.Dashboard(f"cephra: {name}").uid(f"cephra-{name}").tags([UID]).time("now-30m", "now")
    board = board.link(others.include_vars(True).keep_time(True)).tooltip(models.DashboardCursorSync.CROSSHAIR)
    board = board.with_variable(make_within_variable())
    return board.with_variable(
        make_tag_variable("run", "cephra_result" if name == "results" else "cephra_progress", "run")
    )


def start_timed_dashboard(name: str) -> dashboard.Dashboard:
    steps = dashboard.AnnotationQuery().name("steps").datasource(SOURCE).icon_color("purple").enable(True)
    target: Any = InfluxQL(STEPS, queryType="tags", fromAnnotations=True, textColumn="text", refId="Anno")
    return start_dashboard(name).refresh("5s").annotation(steps.target(target))


def make_live() -> dashboard.Dashboard:
    def both_ways(key: str) -> str:
        return f'mean("read_{key}") AS "read", mean("write_{key}") AS "write"'

    def beside_paper(title: str, key: str, unit: str) -> timeseries.Panel:
        columns = f'{both_ways(key)}, mean("{key}") AS "total", max("paper_{key}") AS "paper"'
        dashed = models.DynamicConfigValue(id_val="custom.lineStyle", value={"fill": "dash", "dash": [10, 10]})
        return make_line_chart(title, unit, select_over_time("cephra_live", columns), "$col").override_by_name(
            "paper", [dashed]
        )

    health = 'max("osds_down") AS "OSDs down", max("pgs_unclean") AS "PGs not clean"'
    rates = ", ".join(f'non_negative_derivative(max("{way}_bytes"), 1s) AS "{way}"' for way in ("read", "write"))
    counted = f'SELECT {rates} FROM "cephra_pool" WHERE {NOW} GROUP BY time(10s), "pool" fill(none)'
    return (
        start_timed_dashboard("live")
        .with_panel(make_progress_figure("Stage", "stage", "string", 4))
        .with_panel(make_progress_figure("Now", "doing", "string", 12))
        .with_panel(make_progress_figure("Progress", "done", "percentunit", 4))
        .with_panel(make_progress_figure("Time left", "left_s", "dtdurations", 4))
        .with_panel(beside_paper("IOPS", "iops", "iops"))
        .with_panel(beside_paper("Bandwidth", "bytes_per_s", "binBps"))
        .with_panel(
            make_line_chart("Mean latency", "s", select_over_time("cephra_live", both_ways("lat_mean_s")), "$col")
        )
        .with_panel(
            make_line_chart("99th percentile", "s", select_over_time("cephra_live", both_ways("lat_p99_s")), "$col")
        )
        .with_panel(make_line_chart("As Ceph counts it", "binBps", counted, "$tag_pool $col"))
        .with_panel(make_line_chart("Health", "none", select_over_time("cephra_cluster", health), "$col"))
    )


def make_hosts() -> dashboard.Dashboard:
    def make_panel(title: str, unit: str, kind: str, columns: str) -> timeseries.Panel:
        """Make a line for each host, drive or NIC. The legend is sorted, so the odd one stands first or last."""
        part = "" if kind == "host" else kind
        query = select_over_time(f"cephra_{kind}", columns, f"host {part}", ' AND "host" =~ /^$host$/')
        ranked = make_legend("mean", "max").placement(kinds.LegendPlacement.RIGHT).sort_by("Mean").sort_desc(True)
        alias = f"$tag_host $tag_{part}" if part else "$tag_host"
        return make_line_chart(title, unit, query, alias).legend(ranked)

    board = (
        start_timed_dashboard("hosts")
        .with_variable(make_tag_variable("host", "cephra_host", "host", NOW).multi(True).include_all(True))
        .with_panel(make_panel("CPU", "percentunit", "host", 'mean("cpu")'))
        .with_panel(make_panel("Memory in use", "bytes", "host", 'mean("memory_bytes")'))
        .with_panel(make_panel("Drives: busy", "percentunit", "drive", 'mean("busy")'))
        .with_panel(make_panel("Drives: IOPS", "iops", "drive", 'mean("read_iops") + mean("write_iops")'))
        .with_panel(make_panel("Drives: read", "binBps", "drive", 'mean("read_bytes_per_s")'))
        .with_panel(make_panel("Drives: written", "binBps", "drive", 'mean("write_bytes_per_s")'))
        .with_panel(make_panel("NICs: received", "bps", "nic", 'mean("rx_bytes_per_s") * 8'))
        .with_panel(make_panel("NICs: sent", "bps", "nic", 'mean("tx_bytes_per_s") * 8'))
    )
    # The figures of a whole host that other samplers declare, such as watts.
    for sampler in samplers.SAMPLERS:
        if sampler is HostSampler:
            continue
        for measurement in sampler.measurements:
            if measurement.name == HOST_MEASUREMENT:
                for figure in measurement.figures:
                    title = figure.name.replace("_", " ").capitalize()
                    board = board.with_panel(make_panel(title, figure.unit, "host", f'mean("{figure.name}")'))
    return board


def make_osds() -> dashboard.Dashboard:
    """Make the OSDs' dashboard. Each figure is of a whole point, and stands at its end."""

    def make_panel(title: str, unit: str, columns: str, kind: str = "osd") -> timeseries.Panel:
        tag = "drive" if kind == "osd_drive" else "osd"
        query = select_over_time(f"cephra_{kind}", columns, f"host {tag}", ' AND "host" =~ /^$host$/')
        ranked = make_legend("mean", "max").placement(kinds.LegendPlacement.RIGHT).sort_by("Mean").sort_desc(True)
        panel = make_line_chart(title, unit, query, f"$tag_{tag} on $tag_host").legend(ranked)
        return panel.span_nulls(True).show_points(kinds.VisibilityMode.ALWAYS)

    return (
        start_timed_dashboard("osds")
        .with_variable(make_tag_variable("host", "cephra_osd", "host", NOW).multi(True).include_all(True))
        .with_panel(make_panel("Share of the load", "ops", 'mean("reads_per_s") + mean("writes_per_s")'))
        .with_panel(make_panel("Latency of an operation", "s", 'mean("lat_s")'))
        .with_panel(make_panel("In the queue", "s", 'mean("queue_lat_s")'))
        .with_panel(make_panel("As a replica", "s", 'mean("replica_lat_s")'))
        .with_panel(make_panel("BlueStore: waiting for a read", "s", 'mean("drive_read_lat_s")'))
        .with_panel(make_panel("BlueStore: waiting for a write", "s", 'mean("drive_write_lat_s")'))
        .with_panel(make_panel("RocksDB: commit", "s", 'mean("rocksdb_commit_lat_s")'))
        .with_panel(make_panel("RocksDB: compaction", "binBps", 'mean("compacted_bytes_per_s")'))
        .with_panel(make_panel("Onode cache hits", "percentunit", 'mean("onode_hits")'))
        .with_panel(make_panel("Capacity that mClock assumes", "iops", 'mean("mclock_capacity_iops")'))
        .with_panel(make_panel("Cores in use", "none", 'mean("cores")', "osd_process"))
        .with_panel(make_panel("Threads waiting for a core", "none", 'mean("waiting_cores")', "osd_process"))
        .with_panel(make_panel("Busiest thread", "percentunit", 'mean("busiest_thread_share")', "osd_process"))
        .with_panel(make_panel("Drives: queue", "none", 'mean("queue")', "osd_drive"))
    )


def make_results() -> dashboard.Dashboard:
    """Make the results' dashboard. It reads beyond the time range, as a reused baseline is older than its run."""

    def by_point(columns: str, where: str, run: str = RUN) -> str:
        return f'SELECT {columns} FROM "cephra_result" WHERE {run} AND {NEAR} AND {VALID} AND {where} GROUP BY "point"'

    def against_load(title: str, columns: str) -> xychart.Panel:
        panel = xychart.Panel().mapping(SeriesMapping.AUTO).series([xychart.XYSeriesConfig()]).legend(make_legend())
        unit = models.DynamicConfigValue(id_val="unit", value="iops")
        panel = panel.unit("s").min(0).override_by_name("IOPS", [unit]).with_transformation(hide_time_column())
        return place_panel(panel, title, 12, 10, (by_point(f'mean("iops") AS "IOPS", {columns}', chosen), None))

    chosen = "\"workload\" = '$workload' AND \"kind\" = 'ceph'"
    tails = 'mean("read_lat_p99_s") AS "read", mean("write_lat_p99_s") AS "write"'
    runs = (
        barchart.Panel()
        .unit("iops")
        .x_field("point")
        .orientation(kinds.VizOrientation.HORIZONTAL)
        .legend(make_legend())
    )
    joined = models.DataTransformerConfig(id_val="joinByField", options={"byField": "point", "mode": "outer"})
    pair = [
        (by_point('mean("iops") AS "this run", max("paper_iops") AS "paper"', chosen), None),
        (by_point('mean("iops") AS "other run"', chosen, "\"run\" = '$other'"), None),
    ]
    shown = ("iops", "bytes_per_s", "lat_mean_s", "in_flight")
    everything = by_point(", ".join(f'mean("{key}") AS "{key}"' for key in shown), "\"kind\" = 'ceph'")
    return (
        start_dashboard("results")
        .with_variable(
            make_tag_variable("workload", "cephra_result", "workload", f"{RUN} AND {NEAR} AND \"kind\" = 'ceph'")
        )
        .with_variable(make_tag_variable("other", "cephra_result", "run").label("other run"))
        .with_panel(against_load("Mean latency against load", 'mean("lat_mean_s") AS "mean"'))
        .with_panel(against_load("99th percentile against load", tails))
        .with_panel(
            place_panel(
                runs.with_transformation(hide_time_column()).with_transformation(joined),
                "Run against run",
                12,
                10,
                *pair,
            )
        )
        .with_panel(
            place_panel(
                table.Panel().with_transformation(hide_time_column()), "Every point", 12, 10, (everything, None)
            )
        )
        .with_panel(
            make_bar_chart(
                "Drives against the data sheet",
                "percentunit",
                by_point('last("share_of_data_sheet") AS "share"', "\"kind\" = 'drive'"),
                "point",
            )
        )
        .with_panel(
            make_bar_chart(
                "Paths against their link",
                "percentunit",
                by_point('last("share_of_link") AS "share"', "\"kind\" = 'network'"),
                "point",
            )
        )
    )


def files() -> dict[Path, str]:
    """Return the JSON of each dashboard, by its file."""
    written = {}
    for name, make in {"live": make_live, "hosts": make_hosts, "osds": make_osds, "results": make_results}.items():
        board = json.loads(JSONEncoder().encode(make().build()))
        for number, panel in enumerate(board["panels"], 1):
            # Without a version, Grafana would migrate an XY chart's options as those of an old one.
            panel |= {"id": number, "pluginVersion": "11.6.0"}
        written[DASHBOARDS / f"{name}.json"] = json.dumps(board, indent=2, sort_keys=True) + "\n"
    return written


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
