"""`cephra report --anonymous`: a run in which all text that is not known to be harmless has a stand-in."""
