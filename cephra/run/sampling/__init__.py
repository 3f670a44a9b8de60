"""Each second's samples, on their way from the hosts to the run folder and to InfluxDB."""
