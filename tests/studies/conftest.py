"""Long studies in the lab. With CEPHRA_LAB, they use the lab that runs from that folder, and leave it up."""

import os
from pathlib import Path

import pytest
from support import Lab, succeeds


@pytest.fixture(scope="session")
def nodes(request):
    home = os.environ.get("CEPHRA_LAB")
    return Lab(Path(home)) if home else request.getfixturevalue("lab")


@pytest.fixture(scope="module")
def cluster(nodes):
    """The lab, with the cluster of its own site."""
    for stage in ("prepare", "cluster"):
        succeeds(nodes.orchestrate(stage))
    return nodes


@pytest.fixture(scope="session")
def release():
    """The clusters that are built by hand name the image of Debian's stable Ceph."""
    return 18
