"""OLD."""

from cephra.model.limits import MOST_CLIENTS as MOST_CLIENTS  # OLD
from cephra.model.limits import MOST_COUNT as MOST_COUNT  # OLD
from cephra.model.limits import MOST_DRIVES_PER_HOST as MOST_DRIVES_PER_HOST  # OLD
from cephra.model.limits import MOST_HOSTS as MOST_HOSTS  # OLD
from cephra.model.limits import MOST_JOBS as MOST_JOBS  # OLD
from cephra.model.limits import MOST_LISTED as MOST_LISTED  # OLD
from cephra.model.limits import MOST_MEASUREMENTS as MOST_MEASUREMENTS  # OLD
from cephra.model.limits import MOST_NAMED as MOST_NAMED  # OLD
from cephra.model.limits import MOST_OSDS as MOST_OSDS  # OLD
from cephra.model.limits import MOST_QUEUE_DEPTH as MOST_QUEUE_DEPTH  # OLD
from cephra.model.limits import MOST_SWEPT_VALUES as MOST_SWEPT_VALUES  # OLD
