"""Replaces text that is not known to be harmless. The same text always gets the same stand-in, and no other does.

Text of the site or the cluster is hidden whole, even if it is made of everyday words. All other text is taken for
a message of cephra's: the site's text is replaced in it, and so is every word that cephra does not use.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from cephra.ra.schema import Settings
from cephra.report.anonymous import addresses, shapes, vocabulary
from cephra.report.anonymous.vocabulary import WORD

HIDDEN = "hidden"
PRODUCT_KEYS = {"cpu", "model", "drive", "pcie", "pcie_at_best", "os", "kernel", "salt", "versions"}
"""The keys that hold a model of hardware or a version of software."""
SHORTEST_NUMERIC_NAME = 6
"""A shorter name of digits alone cannot be told from a figure."""
SETTINGS_SECTIONS = {"cephra", "sysctl", *Settings.model_fields}
"""What a dotted path like `pools.NAME.size` starts with."""
DAEMON = re.compile(r"((?:client|osd|mon|mgr|mds)[./]).+")
CRUSH_LOCATION = re.compile(r"\b(?:chassis|rack|row|pdu|pod|room|datacenter|zone|region|root)[=:]")
RUN_ID = re.compile(r"(\d{8}-\d{6}-)(.+)")
ADDRESS = re.compile(
    r"((?<![\w.-])(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{0,4}:){2,}[0-9a-f]{0,4}(?<!\w:))(?:/\d{1,3})?(?![\w-]|\.\w))",
    re.IGNORECASE,
)
TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d")


class StandIns:
    def __init__(self, networks: list[str]) -> None:
        self.addresses = addresses.Addresses(networks)
        self._known = vocabulary.load()
        self._stand_ins: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._messages: dict[str, str] = {}
        self._phrases: re.Pattern[str] | None = None

    def name(self, kind: str, *spellings: str) -> None:
        """Give one thing a stand-in like `host-3`, in all its spellings."""
        private = [each for each in spellings if self._is_private_name(each)]
        if private:
            earlier = [self._stand_ins[each] for each in private[:1] if each in self._stand_ins]
            stand_in = earlier[0] if earlier else self._next(kind)
            for spelling in private:
                self._stand_ins.setdefault(spelling, stand_in)

    def replace(self, text: str, stand_in: str) -> None:
        """Give a text this stand-in, unless it comes with cephra."""
        if not self._known.has_term(text):
            self._stand_ins.setdefault(text, stand_in)

    def learn(self, data: object, key: str = "") -> None:
        """Take all keys and values in JSON data for text of the site or the cluster."""
        if isinstance(data, dict):
            for own_key, value in data.items():
                if not self._is_settings_path(own_key):
                    self._learn_text(own_key, "versions" if key == "versions" else "")
                self.learn(value, key if key == "versions" else own_key)
        elif isinstance(data, list):
            for item in data:
                self.learn(item, key)
        elif isinstance(data, str):
            self._learn_text(data, key)

    def hide(self, data: Any) -> Any:
        """A copy of JSON data with stand-ins in its keys and values. Numbers stay."""
        if isinstance(data, dict):
            return {self.hide(key): self.hide(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.hide(item) for item in data]
        if not isinstance(data, str):
            return data
        if data in self._stand_ins:
            return self._stand_ins[data]
        if data not in self._messages:
            self._messages[data] = data if self._known.has_term(data) else self._hide_in_message(data)
        return self._messages[data]

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}-{self._counts[kind]}"

    def _hidden(self, text: str) -> str:
        if text not in self._stand_ins:
            self._stand_ins[text] = self._next(HIDDEN)
        return self._stand_ins[text]

    def _is_private_name(self, name: str) -> bool:
        """A name that is one of cephra's terms, like `admin`, must stay, as the run's own keys are spelt the same."""
        if not name or self._known.has_term(name) or addresses.parse(name):
            return False
        return not name.isdigit() or len(name) >= SHORTEST_NUMERIC_NAME

    def _is_settings_path(self, word: str) -> bool:
        section, dot, _ = word.partition(".")
        return bool(dot) and section in SETTINGS_SECTIONS and bool(WORD.fullmatch(word))

    def _learn_text(self, text: str, key: str) -> None:
        if text in self._stand_ins or text in self._messages or self._is_harmless_value(text):
            return
        if key in PRODUCT_KEYS:
            shown = shapes.product(text, self._hidden)
            self._stand_ins.setdefault(text, shown)
        elif key == "firmware" and shapes.FIRMWARE.fullmatch(text):
            self._stand_ins[text] = text
        elif key == "section" and (daemon := DAEMON.fullmatch(text)):
            self._stand_ins[text] = daemon[1] + self._next(HIDDEN)
        else:
            self._hidden(text)
            # A message may quote a part of it, such as the server in a URL.
            for word in WORD.findall(text):
                if self._is_settings_path(word) and not self._known.has_term(word):
                    self._hidden(word)

    def _is_harmless_value(self, text: str) -> bool:
        """Whether it is a term, an address, a list of numbers, or terms and numbers joined as in `zipf:1.2`."""
        if self._known.has_term(text) or addresses.parse(text):
            return True
        if CRUSH_LOCATION.search(text):
            return False
        words = WORD.findall(text)
        if len(text.split()) > 1:
            return all(shapes.NUMERIC.fullmatch(word) for word in words)
        return all(self._known.has_term(word) or shapes.is_harmless(word) for word in words)

    def _hide_in_message(self, message: str) -> str:
        if addresses.parse(message):
            return self._hide_address(message)
        if self._phrases is None:
            phrases = sorted((text for text in self._stand_ins if not WORD.fullmatch(text)), key=len, reverse=True)
            self._phrases = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, phrases)) or '(?!)'})(?![\w-])")
        # Splitting at a group puts what it matched at the odd places.
        parts = self._phrases.split(message)
        parts[0::2] = map(self._hide_addresses_and_words, parts[0::2])
        parts[1::2] = map(self._hidden, parts[1::2])
        return "".join(parts)

    def _hide_addresses_and_words(self, text: str) -> str:
        parts = ADDRESS.split(text)
        parts[0::2] = (WORD.sub(lambda word: self._hide_word(word[0]), part) for part in parts[0::2])
        parts[1::2] = map(self._hide_address, parts[1::2])
        return "".join(parts)

    def _hide_address(self, text: str) -> str:
        if address := addresses.parse(text):
            return self.addresses.renumbered(address, is_network="/" in text)
        return text if TIME_OF_DAY.fullmatch(text) else self._hidden(text)

    def _hide_word(self, word: str) -> str:
        if word in self._stand_ins:
            return self._stand_ins[word]
        if self._known.has_term(word) or self._known.has_word(word) or shapes.is_harmless(word):
            return word
        if run_id := RUN_ID.fullmatch(word):
            return run_id[1] + self._hide_word(run_id[2])
        if self._is_settings_path(word):
            return self._hide_in_path(word)
        return self._hidden(word)

    def _hide_in_path(self, path: str) -> str:
        """A step of the path may have dots of its own, as the name of a sysctl has."""
        steps, shown = path.split("."), []
        while steps:
            for count in range(len(steps), 0, -1):
                step = ".".join(steps[:count])
                if step in self._stand_ins or self._known.has_term(step):
                    shown.append(self._stand_ins.get(step, step))
                    break
            else:
                count = len(steps)
                shown.append(self._hidden(".".join(steps)))
            del steps[:count]
        return ".".join(shown)
