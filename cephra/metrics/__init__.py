"""Series for InfluxDB: a view of the run folder, fed through the reactor."""
