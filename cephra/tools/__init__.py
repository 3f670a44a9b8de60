"""Load tools and the one way to run a command. Standard library only: this runs on minions."""
