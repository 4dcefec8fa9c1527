"""A scripted worker's turn: look at how things stand, do the most pressing thing, and look again."""

import shlex

from agensh_core.demo import task
from agensh_core.demo.kit import Agent
from agensh_core.demo.script.building import Builder
from agensh_core.demo.script.cast import SCOUT, Cast
from agensh_core.demo.script.desk import Desk, SetbackError
from agensh_core.demo.script.landing import Lander
from agensh_core.demo.script.scene import Scene, look
from agensh_core.demo.script.voice import Voice

MOST_SETBACKS = 3


class Worker:
    """What it keeps in memory only spares it from repeating itself."""

    def __init__(self, agent: Agent, team_size: int) -> None:
        self._agent, self._me = agent, agent.name
        self._cast = Cast(agent.name, team_size)
        self._voice, self._desk = Voice(agent, self._cast), Desk(agent)
        self._builder = Builder(agent, self._cast, self._voice, self._desk)
        self._lander = Lander(agent, self._cast, self._voice, self._desk)
        self._unexplored = [topic for topic, lore in task.lore().items() if lore.probe]
        self._standing_by = False

    def take_turn(self, prompt: str) -> str:
        self._voice.hear(prompt)
        setbacks, last_words = 0, None
        while last_words is None:
            self._desk.unlock()
            try:
                last_words = self._step() if self._agent.has_team else self._work_alone()
            except SetbackError:
                if (setbacks := setbacks + 1) == MOST_SETBACKS:
                    raise
        return f"{last_words} (scripted)"

    def _step(self) -> str | None:
        """Returns the turn's last words, or None to look again."""
        self._agent.think("Who is doing what, and what is on main?")
        scene = look(self._voice, self._desk)
        if self._finish_claim(scene) or self._see_to_pulls(scene) or self._scout(scene):
            return None
        if waiting := next((pull for pull in scene.pulls if pull.author == self._me), None):
            return f"Waiting for news of #{waiting.number}."
        for piece in self._desk.wanted():
            if self._desk.branch(piece) in scene.branches and piece not in scene.missing:
                self._builder.sum_up(piece)
                if not scene.missing:
                    self._voice.call("chat_post", text="Every tool is on main. See them all with: python3 -m gizmo")
                return f"{piece.name} has landed."
        if scene.wrapping_up or not (chosen := self._builder.choose(scene)):
            return self._rest(scene)
        self._standing_by = False
        if claim := self._builder.claim(chosen):
            self._builder.build(claim, scene)
        return None

    def _finish_claim(self, scene: Scene) -> bool:
        proposed = [pull.piece for pull in scene.pulls if pull.author == self._me]
        for claim in scene.claims:
            if claim.worker == self._me and claim.piece not in proposed and not self._just_merged(claim.piece, scene):
                first = next(other for other in scene.claims if other.piece == claim.piece)
                if first == claim:
                    self._builder.build(claim, scene)
                else:
                    self._builder.give_way(claim, first)
                return True
        return False

    def _just_merged(self, piece: task.Piece, scene: Scene) -> bool:
        """The merge that ends a claim can come between two calls of one look."""
        return piece not in scene.missing and self._desk.branch(piece) in scene.branches

    def _see_to_pulls(self, scene: Scene) -> bool:
        changed = False
        for pull in scene.pulls:
            changed |= (self._lander.tend if pull.author == self._me else self._lander.help_with)(pull, scene)
        return changed

    def _scout(self, scene: Scene) -> bool:
        if not (self._cast.crowd and self._me == SCOUT and self._unexplored) or scene.wrapping_up:
            return False
        for topic in list(self._unexplored):
            self._agent.think(f"Several tools hinge on {topic}. I will find out once, for everyone.")
            if not self._voice.search(topic, "FACT"):
                probe = f"python -c {shlex.quote(task.lore()[topic].probe)}"
                self._voice.publish(topic, f"$ {probe}\n{self._desk.run(probe)}")
            self._unexplored.remove(topic)
        return True

    def _rest(self, scene: Scene) -> str:
        """A claim that is abandoned wakes nobody who is done, so the last spare worker stays."""
        if scene.missing and scene.peers < 2 and not scene.wrapping_up:
            if not self._standing_by:
                text = f"Main still lacks {scene.missing[0].name}. I stand by in case its claim is dropped"
                self._voice.call("board_write", kind="OBSERVED", text=text)
                self._standing_by = True
            return "Standing by."
        if not scene.missing:
            reason = "Every tool is on main."
        elif scene.wrapping_up:
            reason = "The team is wrapping up, and I have nothing left to land."
        else:
            reason = "The rest is in good hands. A DM wakes me."
        self._voice.call("done", reason=reason)
        return reason

    def _work_alone(self) -> str:
        """The baseline has no team: one piece a turn, straight onto its own branch."""
        self._agent.think("Which tools are committed?")
        built = self._desk.run("git ls-tree --name-only HEAD:gizmo/tools").split()
        if not (piece := next((piece for piece in self._desk.wanted() if f"{piece.name}.py" not in built), None)):
            return "Every tool is built."
        self._agent.think(f"Next is {piece.name}. {piece.rule}")
        self._desk.write(piece)
        self._desk.commit("Add", piece)
        return f"{piece.name} is committed."
