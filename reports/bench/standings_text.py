"""Who is fastest, in words and columns."""

from collections import defaultdict
from collections.abc import Iterator

from ...timing.records import NAMED, REFERENCE, Timing
from ...timing.standings import Contest, Standings, by_job
from ..wording import plural
from .timing_text import Table, duration, in_layout, job, shared_job, times

COLUMNS = ["Job", "Fastest", "Time", "The others take"]
MOST_RIVALS = 3


def headline(timing: Timing, standings: Standings) -> tuple[str, str]:
    """Return the answer, and the words that go on from it."""
    if not standings.contests:
        named = list(dict.fromkeys(each.profile for each in timing.measurements if each.role == NAMED))
        who = f"{named[0]} was" if len(named) == 1 else f"{len(named)} profiles were"
        return f"{who} timed", f"on {plural(len(by_job(timing)), 'job')}"
    total = plural(len(standings.contests), "comparison")
    if not standings.leaders:
        return "Too close to call", f"in {total}"
    first, *others = standings.leaders
    if others:
        names = " and ".join(each.name for each in standings.leaders)
        return f"{names} are fastest", f"in {first.wins:,} each of {total}"
    lead = f"{times(first.lead)} as fast as the next on average"
    return f"{first.name} is fastest", f"in {first.wins:,} of {total}, where it is {lead}"


def notes(timing: Timing, standings: Standings) -> Iterator[str]:
    winners = [each for each in standings.scores if each.wins]
    if len(winners) > 1:
        wins = [f"{each.name} in {each.wins:,} of the {each.entered:,} that it is in" for each in winners]
        yield f"Fastest: {'; '.join(wins)}."
    if standings.close:
        count = plural(standings.close, "comparison")
        yield f"Too close to call in {count}: the intervals overlap. A larger --budget may part them."
    if standings.mixes_specs:
        yield "Those compared have different Specs. The diff command shows how far apart their results are."
    elif standings.contests:
        yield "Each comparison is of one job with one Spec."
    if standings.mixes_layouts:
        yield "Each was timed in a layout that it takes. Converting between layouts was not timed."
    if standings.contests and standings.without_rival:
        count, first = plural(len(standings.without_rival), "case"), standings.without_rival[0]
        alike = "job" if standings.mixes_specs else "job and Spec"
        yield (
            f"Timed but not compared, as no other has the same {alike}: {count}, "
            f"such as {first.profile} on {job(first.case)}."
        )
    if standings.contests and timing.rounds == 1:
        yield "One round gives no intervals, so a small lead may be chance. A larger --budget gives more."


def reference_note(timing: Timing) -> str:
    if all(each.role != REFERENCE for each in timing.measurements):
        return ""
    return (
        '"reference" is resizecheck\'s own resize, timed on each job with the same Spec. '
        "It is there for scale: it has a rank, but is never called the fastest unless you name it."
    )


def tables(standings: Standings, most_rows: int) -> Iterator[Table]:
    """Yield a table of the jobs for each Spec, or one for all if the Specs are mixed."""
    rows = defaultdict(list)
    mixes_specs = standings.mixes_specs
    for contest in standings.contests[:most_rows]:
        fastest = contest.fastest
        heading = "Fastest on each job" if mixes_specs else f"Fastest with {fastest.meaning}"
        name = in_layout(fastest.profile, fastest, contest.entries)
        rows[heading].append(
            [shared_job(contest.entries), name, duration(fastest.seconds.value), _rivals(contest)]
        )
    if rest := standings.contests[most_rows:]:
        rows[heading].append([f"and {plural(len(rest), 'more comparison')}", "", "", ""])
    return (Table(heading, [COLUMNS, *listed], len(COLUMNS)) for heading, listed in rows.items())


def _rivals(contest: Contest) -> str:
    parts = [
        f"{in_layout(each.profile, each, contest.entries)} {times(ratio)}"
        f"{'' if contest.is_ahead_of(each) else ' (too close to call)'}"
        for each, ratio in contest.rivals
    ]
    if len(parts) > MOST_RIVALS:
        parts[MOST_RIVALS:] = [f"and {len(parts) - MOST_RIVALS} more"]
    return ", ".join(parts)
