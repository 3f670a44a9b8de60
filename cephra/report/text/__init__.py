"""What only the terminal shows: a plan, an RA, a sizing, and the summary of an orchestration."""
