"""A cluster that keeps options, notes, hosts and pools in memory, and answers the commands that the states give."""

import configparser
import json

from cephra.node.ceph.cli import Ceph
from cephra.tools.command import CommandError

AS_WRITTEN_BY_CEPH = {"1G": "1073741824"}


class CephInMemory(Ceph):
    """Only `do` is replaced, so reading JSON, keeping notes and applying specs are the real code."""

    def __init__(self, osds=0, known=()):
        self.fsid = "fsid"
        self.is_own = True
        self.exists = True
        self._test = False
        self.known = ["public_network", *known]
        self.options = {}
        self.notes = {}
        self.labels = {}
        self.pools = {}
        self.rules = {0: "replicated_rule"}
        self.profiles = {}
        self.up_from = dict.fromkeys(range(osds), 5)
        self.commands = []
        self.refused = None
        """A command that holds this text fails."""

    def count(self, start):
        return sum(command.startswith(start) for command in self.commands)

    def do(self, *words, stdin=""):
        words = [word for word in words if word not in ("--", "--format=json")]
        command = " ".join(words)
        self.commands.append(command)
        if self.refused and self.refused in command:
            raise CommandError(f"Ceph refused `{self.refused}`")
        by_subject = {"config": self._config, "config-key": self._note, "orch": self._orch, "osd": self._osd}
        match words:
            case ["tell", _, "config", "show"]:
                answer = {}
            case ["tell", _, "config", "get", name]:
                answer = {name: self.options.get(f"mon {name}", "1024")}
            case ["quorum_status"]:
                answer = {"quorum_leader_name": "a"}
            case ["health", "detail"]:
                answer = {"checks": {}}
            case ["node", "ls", "osd"]:
                answer = {"h1": list(self.up_from)}
            case [subject, *rest]:
                answer = by_subject[subject](rest, stdin)
        return answer if isinstance(answer, str) else json.dumps(answer)

    def _config(self, words, stdin):
        match words:
            case ["dump"]:
                return [_dump_row(key, value) for key, value in self.options.items()]
            case ["ls"]:
                return self.known
            case ["help", _]:
                return {"can_update_at_runtime": False}
            case ["get", who, name]:
                return self.options.get(f"{who} {name}", "1024")
            case ["set", who, name, value]:
                self.options[f"{who} {name}"] = AS_WRITTEN_BY_CEPH.get(value, value)
            case ["rm", who, name]:
                self.options.pop(f"{who} {name}", None)
            case ["assimilate-conf", *_]:
                conf = configparser.ConfigParser()
                conf.read_string(stdin)
                for who in conf.sections():
                    for name, value in conf[who].items():
                        self.options.setdefault(f"{who} {name}", AS_WRITTEN_BY_CEPH.get(value, value))
            case _:
                raise NotImplementedError(words)
        return ""

    def _note(self, words, stdin):
        verb, key = words[:2]
        if verb == "set":
            self.notes[key] = stdin
        elif verb == "rm":
            del self.notes[key]
        return dict(self.notes)

    def _orch(self, words, stdin):
        match words:
            case ["host", "ls"]:
                return [{"hostname": name, "labels": labels} for name, labels in self.labels.items()]
            case ["host", "add", name, _, *labels]:
                self.labels[name] = labels
            case ["host", "label", "add", name, label]:
                self.labels[name].append(label)
            case ["host", "label", "rm", name, label]:
                self.labels[name].remove(label)
            case ["ls", "--export"]:
                return [{"service_name": kind, "placement": {"label": kind}} for kind in ("mon", "mgr")]
            case _:
                raise NotImplementedError(words)
        return ""

    def _osd(self, words, stdin):
        match words:
            case ["ls"]:
                return list(self.up_from)
            case ["dump"]:
                return {"osds": [{"osd": osd, "up_from": epoch} for osd, epoch in self.up_from.items()]}
            case ["pool", *rest]:
                return self._pool(rest)
            case ["crush", "rule", "dump"]:
                return [{"rule_id": number, "rule_name": name} for number, name in self.rules.items()]
            case ["crush", "rule", "create-erasure" | "create-replicated", name, *_]:
                if name not in self.rules.values():
                    self.rules[max(self.rules) + 1] = name
            case ["crush", "rule", "rm", name]:
                del self.rules[self._find_rule(name)]
            case ["erasure-code-profile", "set", name, *settings]:
                self.profiles[name] = settings
            case ["erasure-code-profile", "rm", name]:
                self.profiles.pop(name, None)
            case _:
                raise NotImplementedError(words)
        return ""

    def _pool(self, words):
        match words:
            case ["ls", "detail"]:
                return [{**pool, "pool_name": name} for name, pool in self.pools.items()]
            case ["create", name, pg_num, _, kind, *rest]:
                flags = dict(word.split("=") for word in rest if "=" in word)
                self.pools[name] = {
                    "pg_num_target": min(int(pg_num), int(self.options.get("mon mon_osd_max_initial_pgs", 1024))),
                    "size": int(flags.get("--size", 0)),
                    "crush_rule": self._find_rule(flags.get("--rule", "replicated_rule")),
                    "pg_autoscale_mode": flags["--autoscale-mode"],
                    "erasure_code_profile": rest[0] if kind == "erasure" else "",
                    "application_metadata": {},
                    "options": {},
                }
            case ["get", name, "crush_rule"]:
                return {"crush_rule": self.rules[self.pools[name]["crush_rule"]]}
            case ["set", name, "size", size]:
                self.pools[name]["size"] = int(size)
            case ["set", name, "pg_num", pg_num]:
                self.pools[name]["pg_num_target"] = int(pg_num)
            case ["set", name, key, value]:
                self.pools[name]["options"][key] = value
            case ["application", "enable", name, application]:
                self.pools[name]["application_metadata"][application] = {}
            case ["application", "set", name, application, key, value]:
                self.pools[name]["application_metadata"][application][key] = value
            case ["rename", name, new_name]:
                self.pools[new_name] = self.pools.pop(name)
            case ["rm", name, *_]:
                assert self.options.get("mon mon_allow_pool_delete") == "true"
                del self.pools[name]
            case _:
                raise NotImplementedError(words)
        return ""

    def _find_rule(self, name):
        return next(number for number, rule in self.rules.items() if rule == name)


def _dump_row(key, value):
    who, name = key.split()
    section, _, mask = who.partition("/")
    return {"section": section, "mask": mask, "name": name, "value": value}
