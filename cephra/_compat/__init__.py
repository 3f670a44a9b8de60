"""Adapters that give released functions and classes their old signatures. Only `cephra._moved` leads here."""
