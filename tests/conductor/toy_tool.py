"""A whole load tool. `toy SECONDS DEPTH` reads, and at its end prints its I/Os and their mean latency."""

from cephra.drivers.driver import Driver
from cephra.drivers.task import Task
from cephra.tools.results import Client, Flow, plausible


class Toy(Driver):
    title = "the toy reader"
    modes = ("randread",)

    def task(self, request):
        test = request["test"]
        return Task(request["name"], ["toy", str(test["runtime_s"]), str(test["queue_depth"])])

    def parse(self, output, point, was_ended):
        with plausible("toy"):
            seconds, ios, latency_s = map(float, output.split())
            return [Client("toy", read=Flow(int(ios), int(ios) * point.block_size, seconds, latency_s))]
