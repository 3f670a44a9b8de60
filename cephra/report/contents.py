"""The one list of the sections of a run's report. Each view shows its own sections, in this order."""

from __future__ import annotations

from cephra.blocks import Block
from cephra.report.section import Report, Section
from cephra.report.sections import (
    acceptance,
    against,
    answer,
    audit,
    baselines,
    causes,
    cluster,
    deviations,
    efficiency,
    findings,
    front,
    invalid,
    live,
    method,
    probes,
    reproduction,
    settings,
    study_results,
    time_spent,
    title,
    workloads,
)

SECTIONS: list[Section] = [
    # The first page
    title.show_title,
    answer.open_acceptance,
    title.show_run_line,
    acceptance.show_run_line,
    answer.show_answer,
    answer.show_alerts,
    acceptance.show_parts_to_look_at,
    live.show_progress,
    front.show_what_was_tested,
    front.show_what_it_reached,
    front.show_next_steps,
    front.show_notes,
    front.show_contents,
    # Findings
    findings.open_chapter,
    causes.show_causes,
    acceptance.show_faults,
    acceptance.show_tested,
    acceptance.show_untested,
    acceptance.show_points,
    findings.show_best_points,
    acceptance.show_thresholds,
    against.show_outcomes,
    causes.show_ceilings,
    time_spent.show_hops,
    time_spent.show_slowest_parts,
    time_spent.show_tail,
    probes.show_probes,
    causes.show_what_is_not_known,
    audit.show_audit,
    study_results.show_in_place_of_findings,
    # The other chapters
    cluster.show_cluster,
    method.show_method,
    baselines.open_chapter,
    baselines.show_drives,
    baselines.show_network,
    baselines.show_osds,
    baselines.show_outliers,
    workloads.show_each_workload,
    workloads.show_all_points,
    efficiency.show_efficiency,
    study_results.show_after_results,
    acceptance.list_thresholds,
    against.list_outcomes,
    invalid.show_invalid,
    deviations.show_deviations,
    deviations.show_advice,
    settings.show_tuning,
    reproduction.show_how_to_reproduce,
    causes.show_main_causes,
]


def build_sections(report: Report) -> list[list[Block]]:
    """Return the blocks of each section that the report's view shows."""
    return [list(section.build(report)) for section in SECTIONS if report.view in section.views]
