"""How many nodes a demand takes, going by a paper or a run."""
