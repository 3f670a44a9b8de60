"""The kinds of output that cephra can tell apart, and the lines that each consists of."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

TELLING_CHARACTERS = 500
"""So many characters at the start of a line tell its kind."""


def compile_any(*patterns: str) -> re.Pattern[str]:
    """Compile a regular expression that matches what any of the patterns matches."""
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


NO_LINE = re.compile(r"(?!)")
"""Matches nothing."""


class Stage(NamedTuple):
    """A kind of line that has its place in a run's output."""

    pattern: re.Pattern[str]
    repeats: bool = False
    """Whether one run may print several such lines."""


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of output or file, and the patterns by which its lines are recognised."""

    title: str
    command: str | None = None
    """Which of cephra's commands takes it."""
    opens: re.Pattern[str] = NO_LINE
    """Is found only in lines of this kind, so that a match can open an output."""
    continues: re.Pattern[str] = NO_LINE
    """Matches the start of its other lines, without their indentation. Other kinds may have such lines too."""
    suggests: re.Pattern[str] = NO_LINE
    """A line in which this is found is taken for this kind, unless it continues an output of another."""
    stages: tuple[Stage, ...] = ()
    """The lines that a run prints in a fixed order. Where a line goes back in that order, the next run begins."""
    advice: str = ""
    """What to do with it, if no command takes it."""

    @property
    def explanation(self) -> str:
        """What it is and what to do with it, for a command that does not take it."""
        if self.command:
            return f"{self.title}; `cephra {self.command}` takes that"
        return f"{self.title}; {self.advice}" if self.advice else self.title


_FIO_HEADER = r": \(g=\d+\): rw="
_FIO_JOB = r"\(groupid=\d+, *jobs=\d+\)"
_FIO_FLOW = r"(?i:\b(read|write|trim|mixed) *: *(IOPS=|io=.{0,60}iops=))"
_FIO_TERSE = r'"?[345]"?[;,\t] ?"?fio-\d'
_FIO_GROUP = r"\b(READ|WRITE|TRIM|MIXED): (bw|io)="
FIO_TEXT = Kind(
    "fio's text",
    "read",
    opens=compile_any(_FIO_HEADER, _FIO_JOB, _FIO_FLOW, r"Run status group \d"),
    continues=compile_any(
        r"([sc]?lat|sync|bw)( percentiles)? *\(",
        r"(iops|cpu|IO depths|submit|complete|issued( \w+)?|latency|errors|steadystate|Description) *:",
        r"fsync/fdatasync|(high|low) prio|prio \d|\| *[\d.]+th=",
        r"(\(\S+/s\))?\(\S+/\d+msec\)|(\d+ )?(zone )?resets$",  # where a mail program broke a line
        r"Disk stats|\S+: ios=\d",
        r"(<\S+> )?(fio-\d\S*$|\.\.\.$|Starting \d+ |.{1,200}: Laying out IO file)|Jobs: \d|hostname=|<\S+>$",
        _FIO_GROUP,
    ),
    suggests=compile_any(_FIO_GROUP),
    stages=(Stage(compile_any(_FIO_HEADER), repeats=True), Stage(compile_any(_FIO_JOB, _FIO_FLOW), repeats=True)),
)
FIO_TERSE = Kind("fio's terse output", "read", opens=compile_any(rf"^\s*{_FIO_TERSE}"))
FIO_JSON = Kind("fio's JSON", "read")
FIO = (FIO_JSON, FIO_TEXT, FIO_TERSE)
"""The formats of fio's output, the most exact first. One run can print all three."""

_RADOS_START = r"Maintaining \d+ concurrent|concurrent (writes|reads) of"
_RADOS_TABLE = r"sec Cur ops|min lat: ?[\d.]"
_RADOS_SUMMARY = r'(?i:total[ _]time[ _]run"?[ \t]*:[ \t]*"?\d)'
_RADOS_FIGURE = (
    r"(?i:\b(total[ _](writes|reads)[ _]made|(write|read|object)[ _]size|bandwidth \(MB/sec\)"
    r'|(average|stddev|max|min)[ _](iops|latency|bandwidth))( ?\([\w/]+\))?"?\s*:)'
)
RADOS = Kind(
    "the output of rados bench",
    "read",
    opens=compile_any(r"^\s*hints = \d", _RADOS_START, _RADOS_TABLE, _RADOS_SUMMARY),
    continues=compile_any(
        r"(\S+ ){0,2} *\d+ +\d+ +\d+ +\d+ ",
        rf".{{0,100}}{_RADOS_FIGURE}",
        r"Object prefix:|Cleaning up \(|Removed \d+ objects|Clean up completed",
    ),
    suggests=compile_any(r"Total (writes|reads) made: |Bandwidth \(MB/sec\): |Average IOPS: "),
    stages=(
        Stage(compile_any(r"hints = \d")),
        Stage(compile_any(_RADOS_START)),
        Stage(compile_any(_RADOS_TABLE), repeats=True),
        Stage(compile_any(_RADOS_SUMMARY)),
        Stage(compile_any(r"Total (writes|reads) made")),
        Stage(compile_any(r"Bandwidth \(MB/sec\)")),
        Stage(compile_any(r"Average Latency")),
    ),
)

_RBD_START = r"bench(-write| +type \w+)( read:write=\S+)? +io_size \d"
_RBD_SUMMARY = r"elapsed: +\d+ +ops: "
RBD = Kind(
    "the output of rbd bench",
    "read",
    opens=compile_any(_RBD_START, r"ops/sec:"),
    continues=compile_any(r"SEC +OPS +OPS/SEC", r"\d+ +\d+ +[\d.e+]+ +[\d.e+]+( \w+/s)?$"),
    stages=(Stage(compile_any(_RBD_START)), Stage(compile_any(_RBD_SUMMARY))),
)
OSD_BENCH = Kind("the output of osd bench", "read", opens=compile_any(r"bench: wrote \d", r'"bytes_written"'))

_IPERF_RATE = r"\[ *(\*?\d+|SUM)\](\[[\w-]+\])? +[\d.]+ ?- *[\d.]+ +sec"
_IPERF3_START = r"Connecting to host \S+, port"
IPERF3_TEXT = Kind(
    "iperf3's text",
    "read",
    opens=compile_any(
        _IPERF3_START,
        r"Server listening on \d|Accepted connection from|^\s*iperf3: |^\s*iperf 3\.\d",
        r"(bits|Bytes)/sec.{0,80}\b(sender|receiver)",
    ),
    continues=compile_any(
        r"\[ *(\d+|SUM|ID)\](?!.* connected with )",
        r"- - - -|-{20}|iperf Done|Reverse mode|Server output:",
        r"Time: \w{3}, |Cookie: |TCP MSS: |Target Bitrate: |Starting Test: |Test Complete|CPU Utilization: ",
        r"Control connection MSS|(snd|rcv)_tcp_congestion|Linux \S+ \d",
    ),
    suggests=compile_any(_IPERF_RATE, r"\[ ID\].{0,8} Interval"),
    stages=(Stage(compile_any(_IPERF3_START)), Stage(compile_any(_IPERF_RATE), repeats=True)),
)
IPERF3_JSON = Kind("iperf3's JSON", "read")
_IPERF2_START = r"Client connecting to \S+ (TCP|UDP) port|Server listening on (TCP|UDP) port"
IPERF2 = Kind(
    "iperf 2's text",
    "read",
    # iperf3 gives its times two decimals.
    opens=compile_any(_IPERF2_START, r"port \d+ connected with ", r"\] +\d+\.(\d|\d{4}) ?- *\d+\.\d+ sec .{0,30}/sec"),
    continues=compile_any(
        r"\[ *(\*?\d+|SUM|ID|CT)\](?!.*(sender|receiver| connected to ))",
        r"-{20}|(TCP window|UDP buffer|Write buffer|Read buffer) size|(Sending|Receiving) \d+ byte",
    ),
)

_SYSCTL = r"(?i:-?/?(abi|crypto|debug|dev|fs|fscache|kernel|net|sunrpc|user|vm)[./][^\s=]+[ \t]*=)"
SYSCTL = Kind("a sysctl.conf", "import", opens=compile_any(rf"^\s*{_SYSCTL}"), continues=compile_any(r"[#;]|\S+\s*="))

_CEPH_OPTION = (
    r"(?i:(fsid|mgr/[\w/]{1,80}|(osd|mon|mgr|mds|ms|auth|debug|rbd|rgw|bluestore|bluefs|filestore|journal|cephx"
    r"|objecter|bdev|rocksdb|public|cluster|container)[ _-][\w \t-]{1,80})[ \t]*=)"
)
INI_HEADING = re.compile(r"\s*\[[^\[\],\"{]+\]\s*([#;].*)?$")
INI = Kind(
    "settings of no kind that cephra knows",
    opens=compile_any(rf"^{INI_HEADING.pattern}", rf"^\s*{_CEPH_OPTION}"),
    continues=compile_any(r"[#;\[]", r"[^=]{0,200}="),
)
CEPH_CONF = Kind("a ceph.conf", "import")
FIO_JOB_FILE = Kind("a fio job file", advice="write its jobs as `benchmark.workloads`")
KEYRING = Kind("a keyring", advice="cephra makes a key of its own")

DUMP_ROW = re.compile(
    r"(?P<who>(?i:global|mon|mgr|osd|mds|client)\S*)\s+(?:(?P<mask>\S+:\S+)\s+)?"
    r"(?:basic|advanced|dev|unknown)\s+(?P<name>[\w./-]+)(?P<rest>.*)"
)
_DUMP_HEADING = r"WHO\s+MASK\s+LEVEL\s+OPTION"
CONFIG_DUMP = Kind(
    "the output of `ceph config dump`",
    "import",
    opens=compile_any(rf"^\s*{_DUMP_HEADING}", rf"^\s*{DUMP_ROW.pattern}"),
    # The rest of a row that was too long for a terminal or a mail.
    continues=compile_any(r"(?=\S*[\d=])[\w=,./:@+-]+(\s+\*)?$", r"(\*|RO)$"),
)

_HOSTS_HEADING = r"HOST\s+ADDR\s+LABELS\s+STATUS"
HOST_TABLE = Kind(
    "the output of `ceph orch host ls`",
    "import",
    opens=compile_any(rf"^\s*{_HOSTS_HEADING}"),
    # The address is an IP address, a name with a domain, or the host's name again.
    continues=compile_any(r"(?P<host>[\w.-]+)\s+([\w-]*[.:][\w.:-]*\w|(?P=host))(\s|$)", r"\d+ hosts? in cluster"),
    stages=(Stage(compile_any(_HOSTS_HEADING)),),
)

_YAML_KEYS = "cluster|benchmarks|service_type|hostname|data_devices|minions|ceph-salt|apiVersion"
KNOWN_YAML_KEY = re.compile(rf"""^[ \t{{-]*["']?({_YAML_KEYS})["']? *:""", re.IGNORECASE | re.MULTILINE)
_TELLING_YAML_KEY = re.compile(
    r"""\b(benchmarks|service_type|data_devices|minions|ceph-salt|apiVersion|head|clients|addr|labels)["']? *:""",
    re.IGNORECASE,
)
YAML_KEY = re.compile(r"""(?P<key>[\w./@<-]+|"[^"]*"|'[^']*') *:(\s|$)""")
YAML = Kind(
    "settings in YAML",
    "import",
    opens=KNOWN_YAML_KEY,
    continues=compile_any(YAML_KEY.pattern, r"#|-(\s|$)|---(\s|$)|\.\.\.$|%YAML|[\]}]|\{[{%#]"),
)
SITE = Kind("a site already", opens=compile_any(r"^cephra:\s*($|[{#])"), continues=YAML.continues)

JSON = Kind("settings in JSON", "import")
OTHER_JSON = Kind("JSON of no kind that cephra knows")
CEPH_REPORT = Kind(
    "the output of `ceph report`",
    suggests=compile_any(r"^report \d+$"),
    advice=(
        "no command of cephra reads it. `cephra import` takes that cluster's `ceph orch ls --export`, "
        "`ceph orch host ls` and `ceph config dump`"
    ),
)
UNKNOWN = Kind("text of no kind that cephra knows")

RESULTS = (FIO_TEXT, FIO_TERSE, RADOS, RBD, OSD_BENCH, IPERF3_TEXT, IPERF2)
"""The kinds of a load tool's output that are told line by line."""
SETTINGS = (CONFIG_DUMP, HOST_TABLE, SYSCTL, INI, SITE, YAML)
"""The kinds of settings that are told line by line. Where a line opens several, the first counts."""
RESULTS_AND_SETTINGS = (*RESULTS, *SETTINGS)

_JSON_KEYS = (
    "fio version|jobname|client_stats|bytes_written|concurrent_ios|seconds_to_run|total_time_run|start|event"
    "|service_type|service_id|placement|section|addr|minions|bootstrap_minion|cluster_fingerprint"
)
TYPICAL_RESULT = compile_any(
    rf"(?:{_FIO_FLOW}|{_FIO_TERSE}|{_FIO_GROUP}|Run status group \d|[^\s:]+: {_FIO_JOB}(?=: err))",
    rf"(?:hints = \d|{_RADOS_START}|{_RADOS_TABLE}|{_RADOS_SUMMARY}|{_RBD_START}|{_RBD_SUMMARY}|bench: wrote \d)",
    rf"(?:{_IPERF_RATE}|{_IPERF3_START}|{_IPERF2_START}|iperf3: )",
    rf'[\[{{ ]*"({_JSON_KEYS})"\s*:',
)
"""Matches at the very start of a line that a tool printed. What stands before such a start is a prefix."""
TYPICAL_SETTING = compile_any(
    _SYSCTL, _CEPH_OPTION, _DUMP_HEADING, DUMP_ROW.pattern, _HOSTS_HEADING, rf"(- )?({_YAML_KEYS}):(\s|$)"
)
"""Matches at the very start of a line of settings, as `TYPICAL_RESULT` does for a tool's output."""

_JSON_MARKS = (
    (CEPH_REPORT, compile_any(r'"cluster_fingerprint"', r'"monmap_first_committed"')),
    (FIO_JSON, compile_any(r'"fio version"')),
    (RADOS, compile_any(r'"total_time_run"', r'"seconds_to_run"')),
    (OSD_BENCH, compile_any(r'"bytes_written"')),
    (
        IPERF3_JSON,
        compile_any(
            r'"(test_start|intervals|sum_sent|sum_received|bits_per_second)"\s*:',
            r'"connected"\s*:\s*\[',
            r'"event"\s*:\s*"(start|interval|end|error)"',
        ),
    ),
    (JSON, compile_any(f"(?i:{_TELLING_YAML_KEY.pattern})", r'"(section|bootstrap_minion|ceph_salt|cephra)"\s*:')),
)


def opens_any(text: str, candidates: Iterable[Kind]) -> bool:
    """Tell whether a line can open an output of one of these kinds."""
    return any(kind.opens.search(text) for kind in candidates)


def classify_json(text: str) -> Kind:
    """Tell a JSON document's kind from its keys. It is not decoded, as it may be cut short."""
    for kind, marks in _JSON_MARKS:
        if marks.search(text):
            return kind
    return OTHER_JSON


def refine_kind(kind: Kind, text: str) -> Kind:
    """Return the kind that an output's whole text shows. Its single lines tell only a rough one for INI and YAML."""
    if kind is INI:
        return _classify_ini(text)
    # Much else has a line that begins with `cluster:` or `hostname:`, such as `ceph -s`.
    if kind is YAML and not _TELLING_YAML_KEY.search(text):
        return UNKNOWN
    return kind


def _classify_ini(text: str) -> Kind:
    """Tell apart the files that consist of [sections] and `name = value`."""
    if re.search(r"^[ \t]*(ioengine|rw|readwrite|bs|iodepth)[ \t]*=", text, re.MULTILINE):
        return FIO_JOB_FILE
    if re.search(rf"^[ \t]*{_CEPH_OPTION}", text, re.MULTILINE):
        return CEPH_CONF
    if re.search(r"^[ \t]*caps (mon|osd|mgr|mds)[ \t]*=", text, re.MULTILINE):
        return KEYRING
    if re.search(r"^[ \t]*\[(osd|mon|mgr|mds)[\].]", text, re.MULTILINE | re.IGNORECASE):
        return CEPH_CONF
    return INI
