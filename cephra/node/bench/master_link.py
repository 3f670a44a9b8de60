"""The connections that a long job keeps open to the Salt master.

`event.fire_master` and `cp.get_file_str` connect anew at each call, which costs several times what the message does.
On a small host, that would show in the figures that are being measured.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import salt.channel.client
import salt.utils.event
import salt.utils.stringutils
import salt.utils.url
from salt.exceptions import SaltException

from cephra.calls import Minion

FETCH_S = 10

log = logging.getLogger(__name__)


class EventSender:
    """Sends events to the master as `event.fire_master` does: through the salt-minion, so without waiting for it."""

    def __init__(self, minion: Minion) -> None:
        self._minion = minion
        self._minion_bus: Any = None

    def send(self, tag: str, data: Mapping[str, object]) -> None:
        """Send an event. It is lost if the salt-minion is not there to pass it on."""
        if self._minion.opts.get("__cli") == "salt-call":  # which needs no salt-minion
            self._minion.salt["event.fire_master"](data, tag)
            return
        try:
            if self._minion_bus is None:
                self._minion_bus = salt.utils.event.MinionEvent(dict(self._minion.opts), listen=False)
            self._minion_bus.fire_event({"data": data, "tag": tag, "events": None, "pretag": None}, "fire_master")
        except Exception as error:  # whatever Salt's transport raises, the load must go on
            log.debug("cephra: an event was lost: %s", error)
            self.close()

    def close(self) -> None:
        if self._minion_bus is not None:
            self._minion_bus.destroy()
            self._minion_bus = None


class FileFetcher:
    """Reads small files from the master's file server, in one request each. Only one thread may use it."""

    def __init__(self, minion: Minion) -> None:
        self._opts = dict(minion.opts)
        self._channel: Any = None

    def fetch(self, url: str) -> str:
        """Return the text at a `salt://` URL, or nothing if it cannot be had."""
        path, saltenv = salt.utils.url.parse(url)
        request = {"cmd": "_serve_file", "path": path, "saltenv": saltenv, "loc": 0}
        try:
            if self._channel is None:
                self._channel = salt.channel.client.ReqChannel.factory(self._opts)
            reply = self._channel.send(request, tries=1, timeout=FETCH_S)
            return str(salt.utils.stringutils.to_unicode(reply["data"]))
        except (SaltException, OSError, LookupError, TypeError, ValueError) as error:
            log.warning("cephra: %s could not be fetched: %s", url, error)
            self.close()
            return ""

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
            self._channel = None
