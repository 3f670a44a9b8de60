"""The cluster that an RA becomes on this site: software, layout, options, tuning and ports."""
