"""Takes a piece from the claim to an open PR."""

import re

from agensh_core.demo.kit import Agent
from agensh_core.demo.script.cast import HANGS, HASTY, Cast
from agensh_core.demo.script.desk import Desk, SetbackError
from agensh_core.demo.script.scene import Claim, Scene, claims_in
from agensh_core.demo.script.voice import Voice
from agensh_core.demo.task import Piece

_CLAIMED = re.compile(r"Claimed \[(\d+)\](?:, but it overlaps \[(\d+)\] of (w\d+))?")


class Builder:
    def __init__(self, agent: Agent, cast: Cast, voice: Voice, desk: Desk) -> None:
        self._agent, self._cast, self._voice, self._desk = agent, cast, voice, desk

    def choose(self, scene: Scene) -> Piece | None:
        cast = self._cast
        if cast.me == HASTY and scene.claims and cast.me not in self._voice.search(cast.me, "CLAIM").values():
            return scene.claims[0].piece
        free = [p for p in scene.free if scene.peers < 2 or cast.cares_for(p, begun=bool(scene.begun(p)))]
        if free and not any(map(cast.in_stride, free)):
            self._agent.think("Others may have their eye on what is left. Is it still free?")
            taken = [claim.piece for claim in claims_in(self._voice.call("team").text)]
            free = [piece for piece in free if piece not in taken]
        return next(filter(scene.begun, free), cast.favourite(free)) if free else None

    def claim(self, piece: Piece) -> Claim | None:
        """None if a peer was first."""
        self._agent.think(f"Main has no {piece.name} yet. I will take it.")
        answer = self._voice.call(
            "board_write",
            kind="CLAIM",
            text=f"{piece.name}: {piece.about}",
            detail=f"It works when {piece.test_path} passes with the examples in SPEC.md.",
            paths=[piece.path],
        )
        if not (claimed := _CLAIMED.match(answer.text)):
            raise SetbackError(answer.text)
        entry, earlier, rival = claimed.groups()
        claim = Claim(int(entry), self._cast.me, piece)
        if rival:
            self.give_way(claim, Claim(int(earlier), rival, piece))
        return None if rival else claim

    def give_way(self, mine: Claim, first: Claim) -> None:
        self._agent.think(f"{first.worker} claimed {mine.piece.name} before me. One of us is enough.")
        offer = f"Our claims overlap on {mine.piece.name}. Yours was first, so keep it and I will take another tool."
        self._voice.ask(first.worker, offer)
        self._voice.call("claim_release", id=mine.id)

    def build(self, claim: Claim, scene: Scene) -> None:
        piece, branch, cited = claim.piece, self._desk.branch(claim.piece), None
        if self._desk.has_landed(piece):
            self._agent.think(f"{piece.name} has reached main in the meantime.")
            self._voice.call("claim_release", id=claim.id)
            return
        if (mine := scene.branches.get(branch)) and mine.subject.endswith(f" {piece.name}"):
            self._agent.think(f"I have committed {piece.name} already, so I go on from there.")
        elif begun := scene.begun(piece):
            self._agent.think(f"There is unfinished work on {begun.name}. I will finish it, and not start again.")
            self._desk.switch("-B", branch, begun.name)
            self._desk.write(piece)
            self._desk.commit("Finish", piece)
        elif rescuer := self._cast.rescuer(piece):
            self._give_up(claim, rescuer)
            return
        else:
            cited = self._write(piece)
        if piece.name == HANGS and not self._voice.search("stdin", "FAIL"):
            self._agent.think("That command was waiting for input that never came. The others should know.")
            self._voice.publish("stdin")
        self._propose(claim, scene, cited)

    def _write(self, piece: Piece) -> int | None:
        """Returns the entry that helped, if one did."""
        self._desk.switch("-B", self._desk.branch(piece), "origin/main")
        cited = self._voice.consult(piece.topic) if piece.topic else None
        if piece.topic == "width" and not cited:
            self._stumble(piece)
        slipped = bool(piece.slip and self._cast.reviewer(piece, self._cast.me))
        self._agent.think(f"[{cited}] shows how to do it." if cited else f"The rule: {piece.rule}")
        self._desk.write(piece, slipped=slipped)
        self._desk.commit("Draft" if slipped else "Add", piece)
        if piece.name == HANGS:
            self._agent.think("The tests pass. Let me also try it by hand.")
            self._agent.shell(f"python -m gizmo {piece.name}", timeout=None)
        return cited

    def _stumble(self, piece: Piece) -> None:
        self._agent.think("Nothing on the board. The width should simply be len(text).")
        self._agent.write(piece.path, re.sub("from gizmo.text .*\n\n", "", piece.source()).replace("columns(", "len("))
        self._agent.write(piece.test_path, piece.tests())
        if not (outcome := self._desk.test(piece)).ok:
            self._agent.think("It is not. Every tool that draws will run into this, so the board comes first.")
            self._voice.publish("width", outcome.text[-600:])

    def _give_up(self, claim: Claim, rescuer: str) -> None:
        piece, branch = claim.piece, self._desk.branch(claim.piece)
        self._desk.switch("-B", branch, "origin/main")
        self._agent.write(piece.test_path, piece.tests())
        self._agent.think(f"I have the tests for {piece.name}, but no good idea for the code. Someone else may.")
        self._desk.run(f"git add -A && git commit -m 'Draft the tests of {piece.name}'")
        self._desk.push(piece)
        self._desk.run(f"git checkout -q --detach origin/main && git branch -D {branch}")
        self._voice.call("claim_release", id=claim.id)
        self._voice.ask(rescuer, f"I gave up on {piece.name}. Its tests are on origin/{branch}, if you want it.")

    def _propose(self, claim: Claim, scene: Scene, cited: int | None) -> None:
        piece = claim.piece
        self._desk.push(piece)
        opened = self._voice.call(
            "pr_open",
            branch=self._desk.branch(piece),
            title=f"Add {piece.name}",
            body=f"{piece.about} {piece.rule}" + (f" It follows [{cited}], which saved me a try." if cited else ""),
            claims=[claim.id],
            replaces=next((pull.number for pull in scene.pulls if pull.piece == piece), None),
        )
        if not opened.ok:
            raise SetbackError(opened.text)

    def sum_up(self, piece: Piece) -> None:
        """A local branch whose piece is on main is the reminder that this is still to do."""
        self._agent.think(f"{piece.name} is on main.")
        entries = self._voice.search(piece.topic, "FAIL", "FACT") if piece.topic else {}
        cited = "".join([f", see [{entry}]" for entry, author in entries.items() if author != self._cast.me][:1])
        text = f"files={piece.path} | idea={piece.about.rstrip('.')}{cited} | evidence={piece.test_path} passes"
        self._voice.call("board_write", kind="PATCH_SUMMARY", text=text)
        self._desk.run(f"git checkout -qf --detach origin/main && git branch -D {self._desk.branch(piece)}")
