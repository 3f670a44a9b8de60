"""RA, site and inventory in; what to build and run, and how it differs from the paper, out. No I/O."""
