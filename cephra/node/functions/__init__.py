"""The functions that the master calls on minions: one file for each Salt execution module in `_modules`."""
