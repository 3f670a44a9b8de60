"""The sections of a run's report. `cephra.report.contents` puts them in order."""
