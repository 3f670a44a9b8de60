"""Little's law, where I/Os lie across the edges of the measured window."""

from cephra.run.measure import checks
from cephra.tools.results import Client, Flow


def client(in_flight, longest_s, seconds):
    ios = round(in_flight * seconds / 0.0013)
    histogram = {10**6: ios - 16, int(longest_s * 1e9): 16}
    return Client("c", read=Flow(ios, ios * 4096, seconds, 0.0013, histogram))


def test_a_stall_across_the_end_of_the_ramp_does_not_fail_a_short_point():
    assert checks.check_in_flight([client(18.2, 0.3, 2)], 16).passed


def test_the_same_excess_fails_where_no_stall_explains_it():
    assert checks.check_in_flight([client(18.2, 0.005, 2)], 16).passed is False
    assert checks.check_in_flight([client(18.2, 0.3, 60)], 16).passed is False


def test_one_clients_stall_does_not_excuse_the_others():
    clients = [client(18.2, 0.3, 2), *[client(18.2, 0.005, 2)] * 9]
    assert checks.check_in_flight(clients, 16).passed is False
