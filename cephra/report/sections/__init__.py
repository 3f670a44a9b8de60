"""The parts of a report, as rows and sentences for all views."""
