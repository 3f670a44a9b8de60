"""Three container nodes, a Salt master and InfluxDB on one machine."""
