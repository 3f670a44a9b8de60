#!py
# Python, not Jinja: rendering an event into YAML would turn `12:30` into 750 and drop some text.
# It starts no job: each would cost a fork, and leave four files in the job cache.
from cephra.metrics.relay import Relay
from cephra.master.store import Store


def run():
    Relay(Store(__opts__).folder).pass_on(data)
    return {}
