"""The sweep: each planned point is measured as it is, once for each iteration."""
