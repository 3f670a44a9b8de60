"""The Salt master as the conductor sees it: minions, event bus, pillar, configuration and state folder."""
