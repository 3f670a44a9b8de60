"""Asks the cluster for data that cephra did not make, before an experiment, the tuner or a teardown would lose it."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.errors import CephraError
from cephra.plan.experiments.changeover import Need
from cephra.run.session import Session

LISTING_S = 3600
"""Every object of cephra's pools is listed, and there can be millions."""
MOST_SHOWN = 30


def has_cluster(session: Session) -> bool:
    """Tell whether the last survey found the cluster on the admin host."""
    survey = session.survey
    return bool(survey.cluster) or survey.fsid in survey.inventory[survey.admin]["clusters"]


def lost_by(session: Session, need: Need) -> list[str]:
    """Name what cephra did not make and this kind of change would lose. Only new pools and a rebuild lose any."""
    if need < Need.POOLS or not has_cluster(session):
        return []
    admin = session.survey.admin
    session.progress.doing("looking for data that cephra did not make")
    arguments = {"fsid": session.survey.fsid, "whole_cluster": need is Need.REBUILD}
    return list(session.fleet.call([admin], "cephra_guest.foreign_data", LISTING_S, **arguments)[admin])


def require_none(session: Session, need: Need) -> None:
    """Refuse a change that would lose what cephra did not make."""
    if found := lost_by(session, need):
        raise refusal(need, found)


def require_none_seen(session: Session) -> None:
    """Before a rebuild that was cut off goes on. It has looked once, and its cluster may now be unable to answer."""
    if not has_cluster(session):
        return
    admin = session.survey.admin
    arguments = {"fsid": session.survey.fsid, "whole_cluster": True, "only_seen": True}
    answers = session.fleet.try_call([admin], "cephra_guest.foreign_data", arguments, LISTING_S)
    if found := answers.returned.get(admin):
        raise refusal(Need.REBUILD, found)


def refusal(need: Need, found: Sequence[str]) -> CephraError:
    return CephraError(
        f"The change takes {need}, which would harm what cephra did not make:{as_list(found)}\n"
        "Nothing was deleted. Move or remove that, and run the command again."
    )


def as_list(found: Sequence[str]) -> str:
    """Put each on an indented line of its own."""
    lines = list(found[:MOST_SHOWN])
    if len(found) > MOST_SHOWN:
        lines.append(f"and {len(found) - MOST_SHOWN} more")
    return "".join(f"\n  - {line}" for line in lines)
