"""Replaces text that is not known to be harmless. The same text always gets the same stand-in, and no other does.

Text of the site or the cluster is hidden whole, even if it is made of everyday words. All other text is taken for
a message of cephra's: the site's text is replaced in it, and so is every word that cephra does not use.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from cephra.ra.schema import Settings
from cephra.report.anonymous import addresses, shapes
from cephra.report.anonymous.vocabulary import WORD, Vocabulary
from cephra.tools.results import PACKED_HISTOGRAM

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
MATCHES_NOTHING = "(?!)"
TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d")


class StandIns:
    """The stand-ins of one report. First tell it the site's text, by `name`, `replace` and `learn`; then `hide`."""

    def __init__(self, known: Vocabulary) -> None:
        self.addresses = addresses.Addresses()
        self._known = known
        self._stand_ins: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._messages: dict[str, str] = {}
        self._phrases: re.Pattern[str] | None = None

    def name(self, kind: str, *spellings: str) -> None:
        """Give one thing a stand-in like `host-3`, in all its spellings."""
        private = [spelling for spelling in spellings if self._is_private_name(spelling)]
        if not private:
            return
        stand_in = self._stand_ins.get(private[0]) or self._number_stand_in(kind)
        for spelling in private:
            self._stand_ins.setdefault(spelling, stand_in)

    def replace(self, text: str, stand_in: str) -> None:
        """Give a text this stand-in, unless it comes with cephra."""
        if not self._known.is_public(text):
            self._stand_ins.setdefault(text, stand_in)

    def learn(self, data: object, key: str = "") -> None:
        """Take all keys and values in JSON data for text of the site or the cluster. `key` is the data's own key."""
        if isinstance(data, dict):
            # Under `versions`, a version can be a key or a value, at any depth.
            holds_versions = key == "versions"
            for inner_key, value in data.items():
                if not self._known.has_term(inner_key) and not self._is_settings_path(inner_key):
                    self._learn_text(inner_key, key if holds_versions else "")
                self.learn(value, key if holds_versions else inner_key)
        elif isinstance(data, list):
            for item in data:
                self.learn(item, key)
        elif isinstance(data, str):
            self._learn_text(data, key)

    def hide(self, data: Any) -> Any:
        """Return a copy of JSON data with stand-ins in its keys and values. Numbers stay."""
        if isinstance(data, dict):
            return {self.hide(key): self.hide(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.hide(item) for item in data]
        if not isinstance(data, str):
            return data
        if data in self._stand_ins:
            return self._stand_ins[data]
        if PACKED_HISTOGRAM.fullmatch(data):
            return data
        if data not in self._messages:
            self._messages[data] = data if self._known.has_term(data) else self._hide_in_message(data)
        return self._messages[data]

    def _number_stand_in(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}-{self._counts[kind]}"

    def _hide_whole(self, text: str) -> str:
        if text not in self._stand_ins:
            self._stand_ins[text] = self._number_stand_in(HIDDEN)
        return self._stand_ins[text]

    def _is_private_name(self, name: str) -> bool:
        """Say whether a name needs a stand-in.

        One that is a term of cephra's, like `admin`, must stay, as the run's own keys are spelt the same.
        """
        if not name or self._known.is_public(name) or addresses.parse(name):
            return False
        return not name.isdigit() or len(name) >= SHORTEST_NUMERIC_NAME

    def _is_settings_path(self, word: str) -> bool:
        section, dot, _ = word.partition(".")
        return bool(dot) and section in SETTINGS_SECTIONS and bool(WORD.fullmatch(word))

    def _learn_text(self, text: str, key: str) -> None:
        if text in self._stand_ins or text in self._messages or self._is_harmless_value(text):
            return
        daemon = DAEMON.fullmatch(text) if key == "section" else None
        if key in PRODUCT_KEYS:
            shown = shapes.hide_in_product(text, self._hide_whole)
            self._stand_ins.setdefault(text, shown)
        elif key == "firmware" and shapes.FIRMWARE.fullmatch(text):
            self._stand_ins[text] = text
        elif daemon:
            self._stand_ins[text] = daemon[1] + self._number_stand_in(HIDDEN)
        else:
            self._hide_whole(text)
            # A message may quote a part of it, such as the server in a URL.
            for word in WORD.findall(text):
                if self._is_settings_path(word) and not self._known.has_term(word):
                    self._hide_whole(word)

    def _is_harmless_value(self, text: str) -> bool:
        """Say whether it is a term, an address, a list of numbers, or terms and numbers joined as in `zipf:1.2`."""
        if self._known.is_public(text) or addresses.parse(text):
            return True
        if CRUSH_LOCATION.search(text):
            return False
        words = WORD.findall(text)
        if len(text.split()) > 1:
            return all(shapes.NUMERIC.fullmatch(word) for word in words)
        return all(self._known.is_public(word) or shapes.is_harmless(word) for word in words)

    def _hide_in_message(self, message: str) -> str:
        if addresses.parse(message):
            return self._hide_address(message)
        if self._phrases is None:
            self._phrases = self._compile_phrases()
        # Splitting at a group puts what it matched at the odd places.
        parts = self._phrases.split(message)
        parts[0::2] = map(self._hide_addresses_and_words, parts[0::2])
        parts[1::2] = map(self._hide_whole, parts[1::2])
        return "".join(parts)

    def _compile_phrases(self) -> re.Pattern[str]:
        """Return a pattern for each text of the site that has more than one word, the longest first."""
        phrases = [text for text in self._stand_ins if not WORD.fullmatch(text)]
        phrases.sort(key=len, reverse=True)
        alternatives = "|".join(map(re.escape, phrases)) or MATCHES_NOTHING
        return re.compile(rf"(?<![\w-])({alternatives})(?![\w-])")

    def _hide_addresses_and_words(self, text: str) -> str:
        parts = ADDRESS.split(text)
        parts[0::2] = (WORD.sub(lambda word: self._hide_word(word[0]), part) for part in parts[0::2])
        parts[1::2] = map(self._hide_address, parts[1::2])
        return "".join(parts)

    def _hide_address(self, text: str) -> str:
        address = addresses.parse(text)
        if address:
            return self.addresses.renumber(address, is_network="/" in text)
        return text if TIME_OF_DAY.fullmatch(text) else self._hide_whole(text)

    def _hide_word(self, word: str) -> str:
        if word in self._stand_ins:
            return self._stand_ins[word]
        if self._known.has_term(word) or self._known.has_word(word) or shapes.is_harmless(word):
            return word
        run_id = RUN_ID.fullmatch(word)
        if run_id:
            return run_id[1] + self._hide_word(run_id[2])
        if self._is_settings_path(word):
            return self._hide_in_path(word)
        return self._hide_whole(word)

    def _hide_in_path(self, path: str) -> str:
        """Hide the site's names in a dotted path. From the first step that is not known, all of it is hidden."""
        steps = path.split(".")
        shown = []
        while steps:
            count = self._count_known_steps(steps)
            if not count:
                shown.append(self._hide_whole(".".join(steps)))
                break
            name = ".".join(steps[:count])
            shown.append(self._stand_ins.get(name, name))
            steps = steps[count:]
        return ".".join(shown)

    def _count_known_steps(self, steps: list[str]) -> int:
        """Count the most steps from the start that make one known name. A name may have dots, as a sysctl's has."""
        for count in range(len(steps), 0, -1):
            name = ".".join(steps[:count])
            if name in self._stand_ins or self._known.has_term(name):
                return count
        return 0
