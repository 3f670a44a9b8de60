import os
import tempfile

import pytest
import salt._logging
from hypothesis import settings
from saltfactories.plugins.event_listener import EventListener

pytest.register_assert_rewrite("support")

from support import started_lab  # noqa: E402

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

LOOPBACK = "127.0.0.1"


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    # salt-factories would listen on every address, here and in `event_listener`.
    config.pluginmanager.get_plugin("saltfactories-log-server").log_host = LOOPBACK
    # Salt holds log records back until it is configured, and would print them when pytest has closed its streams.
    salt._logging.shutdown_temp_handler()


@pytest.fixture(scope="session")
def root():
    """Tests that need root skip without it, but never in CI."""
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root")


@pytest.fixture(scope="session")
def salt_factories_config():
    # The daemons' start scripts are cached with this Python's path in them, so not in a shared folder.
    with tempfile.TemporaryDirectory(prefix="cephra-") as folder:
        # The scripts put `code_dir` first on the path. With site-packages there, Salt 3006's backport of contextvars
        # would hide the real one.
        yield {"root_dir": folder, "code_dir": folder, "start_timeout": 120}


@pytest.fixture(scope="session")
def event_listener():
    listener = EventListener()
    listener.host, listener.address = LOOPBACK, f"tcp://{LOOPBACK}:{listener.port}"
    with listener:
        yield listener


@pytest.fixture
def _restart_event_listener():
    """Salt-factories' own would start the listener for every test. Its thread would meet the stand-in's clock."""


@pytest.fixture(scope="session")
def release():
    return int(os.environ.get("CEPHRA_TEST_RELEASE", 20))


@pytest.fixture(scope="session")
def lab(root, release, tmp_path_factory):
    with started_lab(tmp_path_factory.mktemp("lab"), f"--release={release}") as lab:
        yield lab
