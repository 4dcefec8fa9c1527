"""The panes of roles, moments and ties, and the events that a role or a moment rests on."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from agensh_core import events as ev
from agensh_core.insight import evidence, roles
from agensh_core.insight.observations import MOMENTS, Moment
from agensh_core.insight.roles import Role
from agensh_core.insight.ties import VERBS, Tie
from agensh_core.text import one_line, plural
from agensh_tui import ink
from agensh_tui.panes import cells
from agensh_tui.source import Source
from agensh_tui.team import signs
from agensh_tui.team.lookout import PictureRows
from agensh_tui.widgets.rows import Rows, Subject

_SCRIPTED = "Scripted: its roles come from a script, while the detection is the same as for real runs."
_TIES = {"talks": "muted", "reviews": signs.ROLES["reviewer"][1], "merges": signs.ROLES["integrator"][1]}


class RoleRows(PictureRows[Role]):
    title = "Roles"
    nothing = "No role yet: there is too little evidence."
    hints = ("open", "jump", "next_pane", "filter", "follow", "zoom")

    def items(self) -> Sequence[Role]:
        return [role for role in self.lookout.picture.roles if self.lens.follows(role.worker) and self.matches(role)]

    def key(self, item: Role) -> int:
        return hash((item.worker, item.name))

    def words(self, item: Role) -> str:
        return f"{item.name} {item.worker}: {item.tally}"

    def subject(self, item: Role) -> Subject:
        return Subject(item.worker)

    def heading(self, width: int) -> list[Text]:
        return ink.wrap(ink.line((_SCRIPTED, "info")), width) if self.source.state.scripted else []

    def summary(self) -> str:
        held = (role.name for role in self.lookout.picture.roles if role.held)
        kinds = Counter("specialist" if roles.RULES[name].specialist else name for name in held)
        return " · ".join(plural(count, kind) for kind, count in kinds.items())

    def draw(self, item: Role, width: int) -> list[Text]:
        count = width // 4
        band = [("─", "faint")] * count
        for start, end in signs.spells(item, self.lookout.now, count):
            band[start:end] = [("━", signs.ROLES[item.name][1])] * (end - start)
        deeds = f"{item.deeds:,} {roles.RULES[item.name].deed}"
        what = deeds if item.held else (f"earlier: {deeds}", "muted")
        left = ink.line(signs.role(item.name), cells.name(self.source, item.worker), " ", what)
        return [ink.spread(left, signs.strip(band), width)]


class MomentRows(PictureRows[Moment]):
    title = "Moments"
    nothing = "No moment yet."
    tail = True
    hints = ("open", "jump", "next_pane", "filter", "follow", "zoom")

    def items(self) -> Sequence[Moment]:
        moments = self.lookout.picture.moments
        return [moment for moment in moments if self.lens.follows(*moment.workers) and self.matches(moment)]

    def key(self, item: Moment) -> int:
        # One event can complete several moments, and their first evidence tells them apart.
        return (item.seq << 40) + item.evidence[0]

    def words(self, item: Moment) -> str:
        return f"{item.kind}: {item.text}: {item.quote}"

    def subject(self, item: Moment) -> Subject:
        return Subject(item.workers[0])

    def summary(self) -> str:
        total = sum(count for _, count in self.lookout.picture.moment_counts)
        return plural(total, "moment") if total else ""

    def draw(self, item: Moment, width: int) -> list[Text]:
        lead = ink.line(cells.clock(self.source, item.clock), " ", ink.fit((item.kind, signs.MOMENTS[item.kind]), 10))
        text = signs.with_names(item.text)
        if (room := width - lead.cell_len - text.cell_len) > 20:
            text = ink.line(text, (f"  {one_line(item.quote, room - 2)}", "muted"))
        return ink.hang(lead, [text], width, most=2)


class TieRows(PictureRows[Tie]):
    title = "Ties"
    nothing = "Nobody has talked to, reviewed or merged a peer yet."
    hints = ("open", "next_pane", "filter", "follow", "zoom")

    def items(self) -> Sequence[Tie]:
        ties = filter(self.matches, self.lookout.picture.ties)
        return [tie for tie in ties if not self.lens.followed or self.lens.follows(tie.worker, *dict(tie.peers))]

    def key(self, item: Tie) -> int:
        return hash((item.kind, item.worker))

    def words(self, item: Tie) -> str:
        return f"{item.worker} {VERBS[item.kind]} {' '.join(dict(item.peers))}"

    def subject(self, item: Tie) -> Subject:
        return Subject(item.worker)

    def draw(self, item: Tie, width: int) -> list[Text]:
        verb = ink.fit((VERBS[item.kind], _TIES[item.kind]), 9)
        peers = (ink.line(ink.who(name), (f"×{times}" * (times > 1), "muted")) for name, times in item.peers)
        left = ink.line(cells.name(self.source, item.worker), " ", verb, ink.join(peers, " "))
        return [ink.spread(left, (f"{item.total:,}", "strong"), width)]


class EvidenceRows(Rows[ev.Event]):
    title = "Evidence"
    hints = ("open", "jump", "filter", "copy")

    def __init__(self, source: Source, claim: Role | Moment, window: float) -> None:
        self._source, self._events = source, source.at(claim.evidence)
        if isinstance(claim, Role):
            self._headline = ink.line(signs.role(claim.name), ink.who(claim.worker), f"  {claim.tally}")
            self._rule = f"{roles.RULES[claim.name].meaning} {roles.standard(claim.name, window)}"
        else:
            self._headline, self._rule = signs.with_names(claim.text), MOMENTS[claim.kind]

    def items(self) -> Sequence[ev.Event]:
        return list(filter(self.matches, self._events))

    def key(self, item: ev.Event) -> int:
        return item.seq

    def words(self, item: ev.Event) -> str:
        return " ".join((item.actor, *evidence.describe(item)))

    def heading(self, width: int) -> list[Text]:
        return [*ink.wrap(self._headline, width), *ink.wrap(ink.line((self._rule, "muted")), width), Text()]

    def draw(self, item: ev.Event, width: int) -> list[Text]:
        deed, words = evidence.describe(item)
        lead = ink.line(cells.clock(self._source, item.clock), " ", cells.name(self._source, item.actor), " ")
        drawn = ink.hang(lead, [ink.line(signs.with_names(deed), (f"  {words}", "muted"))], width, most=3)
        return ink.trail(drawn, (f"event {item.seq}", "muted"), width)
