# OLD: goes once nobody imports it.
from cephra.plan.cluster import service_loads
from cephra.services.rgw import GATEWAYS

check_request_limit = service_loads.check


def deepest_within_memory(settings, load, survey):
    return service_loads.find_deepest_queue(settings, GATEWAYS, load, survey)
