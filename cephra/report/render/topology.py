"""Draws hosts and their networks as SVG.

From the top down: the hosts without OSDs, the public network, the hosts with OSDs, and the cluster network.
All lengths are in the SVG's own units.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from cephra.blocks import HostGroup, Topology
from cephra.english import counted
from cephra.report.render import colours

WIDTH = 900
MARGIN = 20
BOX_HEIGHT = 86
WIDEST_BOX = 250
BOX_GAP = 24
LINE_HEIGHT = 17
STACK_OFFSETS = (8, 4, 0)
"""A group of several hosts is drawn as a stack of up to three boxes, each shifted by this much."""
OSD_ROW_HEIGHT = 190
"""From the public network to the cluster network."""
GREY = colours.SOFT.light
BLUE = colours.BLUE.light
GREEN = colours.GOOD.light
INK = colours.INK.light
PAPER = colours.PAPER.light
TINT = colours.TINT.light

SVG = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
    'aria-label="The hosts and their networks" font-family="DejaVu Sans, sans-serif">\n{shapes}\n</svg>'
)
CABLE = Markup('<line x1="{x}" y1="{start}" x2="{x}" y2="{end}" stroke="{colour}" stroke-width="2"/>')
BOX = Markup('<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="5" fill="{fill}" stroke="{colour}"/>')
BAR = Markup('<rect x="{x}" y="{y}" width="{width}" height="22" rx="11" fill="{colour}"/>')
LABEL = Markup('<text x="{x}" y="{y}" font-size="12" fill="{colour}">{text}</text>')
CENTRED = Markup('<text x="{x}" y="{y}" text-anchor="middle" font-size="12" fill="{colour}">{text}</text>')
BOX_TITLE = Markup(
    '<text x="{x}" y="{y}" text-anchor="middle" font-size="13" font-weight="bold" fill="{colour}">{text}</text>'
)


def draw_topology(topology: Topology) -> Markup:
    """Return the drawing as an SVG element."""
    upper_row = [group for group in topology.groups if not group.has_osds]
    lower_row = [group for group in topology.groups if group.has_osds]
    public_y = 150 if upper_row else 16
    network_y = {"public": public_y, "cluster": public_y + OSD_ROW_HEIGHT}
    subnets = dict(topology.networks)

    shapes = [*_draw_row(upper_row, 14, network_y, BLUE), *_draw_row(lower_row, public_y + 56, network_y, GREEN)]
    for name, y in network_y.items():
        if name in subnets:
            shapes.append(BAR.format(x=MARGIN, y=y - 11, width=WIDTH - 2 * MARGIN, colour=GREY))
            shapes.append(CENTRED.format(x=WIDTH / 2, y=y + 4, colour=PAPER, text=f"{name} network {subnets[name]}"))
    height = network_y["cluster"] + 16 if "cluster" in subnets else public_y + 150
    return SVG.format(width=WIDTH, height=height, shapes=Markup("\n").join(shapes))


def _draw_row(groups: Sequence[HostGroup], top: int, network_y: Mapping[str, int], colour: str) -> Iterator[Markup]:
    for place, group in enumerate(groups):
        spacing = (WIDTH - 2 * MARGIN) / len(groups)
        width = min(spacing - BOX_GAP, WIDEST_BOX)
        middle = MARGIN + spacing * (place + 0.5)

        speeds = dict(group.links)
        for name, y in network_y.items():
            if name in speeds:
                label_y = y + 28 if y < top else y - 18
                yield CABLE.format(x=middle, start=top + 40, end=y, colour=GREY)
                yield LABEL.format(x=middle + 7, y=label_y, colour=GREY, text=speeds[name])
        for offset in STACK_OFFSETS[-group.hosts :]:
            left = middle - width / 2 + offset
            yield BOX.format(x=left, y=top - offset, width=width, height=BOX_HEIGHT, fill=TINT, colour=colour)
        yield BOX_TITLE.format(x=middle, y=top + 22, colour=colour, text=counted(group.hosts, f"{group.title} host"))
        for number, line in enumerate(group.lines, 1):
            yield CENTRED.format(x=middle, y=top + 24 + LINE_HEIGHT * number, colour=INK, text=line)
