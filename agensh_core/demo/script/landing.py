"""Takes open PRs to main: as their author, their reviewer or their integrator."""

import shlex

from agensh_core.demo.kit import Agent
from agensh_core.demo.script.cast import APPROVED_TOO_SOON, CLASHES, HASTY, Cast
from agensh_core.demo.script.desk import Desk
from agensh_core.demo.script.scene import Pull, Scene
from agensh_core.demo.script.voice import Voice


class Lander:
    """Each public method says whether it changed anything."""

    def __init__(self, agent: Agent, cast: Cast, voice: Voice, desk: Desk) -> None:
        self._agent, self._cast, self._voice, self._desk = agent, cast, voice, desk
        self._reviewed: set[tuple[int, str]] = set()

    def tend(self, pull: Pull, scene: Scene) -> bool:
        """Move a PR of this worker's own along. In a wrap-up it waits for nobody."""
        piece, hurry = pull.piece, scene.wrapping_up
        reviewer = None if hurry else self._cast.reviewer(piece, pull.author)
        integrator = None if hurry else self._cast.integrator(piece, pull.author)
        if pull.queued:
            return False
        if pull.branch.draft and not (reviewer and piece.slip and pull.verdicts.get(reviewer) != "request_changes"):
            self._agent.think(f"#{pull.number} is not right yet. I will fix it, with a test for the case.")
            self._desk.switch("-B", self._desk.branch(piece), pull.branch.name)
            self._desk.write(piece)
            self._desk.commit("Fix", piece)
            self._desk.push(piece)
        elif reviewer and pull.verdicts.get(reviewer) != "approve":
            request = "I have fixed #{}. Would you look again?" if pull.verdicts else "Would you review #{}?"
            return not self._voice.ask(reviewer, request.format(pull.number))
        elif pull.branch.draft:
            return False  # Its reviewer is still trying inputs.
        elif integrator:
            return not self._voice.ask(integrator, f"#{pull.number} is ready. Would you land it?")
        elif pull.status == "conflict":
            self._desk.switch("-B", self._desk.branch(piece), pull.branch.name)
            self._desk.merge_main(piece)
            self._desk.push(piece)
            return self._merge(pull)
        else:
            return self._merge(pull)
        return True

    def help_with(self, pull: Pull, scene: Scene) -> bool:
        """Review, land or repair a peer's PR, if that falls to this worker."""
        me, reviewer = self._cast.me, self._cast.reviewer(pull.piece, pull.author)
        approved = pull.verdicts.get(reviewer or "") == "approve"
        if pull.queued or (me == HASTY and any(piece.name == CLASHES for piece in scene.free)):
            return False
        if reviewer == me and (pull.branch.draft or not approved):
            return self._review(pull)
        if scene.wrapping_up or self._cast.integrator(pull.piece, pull.author) != me:
            return False
        if scene.is_replaced(pull) or pull.branch.draft or (reviewer and not approved):
            return False
        return self._repair(pull) if pull.status == "conflict" else self._merge(pull)

    def _review(self, pull: Pull) -> bool:
        piece, slip = pull.piece, pull.piece.slip
        if (pull.number, pull.branch.head) in self._reviewed:
            return False
        self._agent.think(f"{pull.author} is waiting for a review of #{pull.number}.")
        self._voice.call("pr_view", number=pull.number)
        self._desk.switch("--detach", pull.branch.name)
        passes = self._desk.test(piece).ok
        verdict, body = ("approve", "Its tests pass here.") if passes else ("request_changes", "Its tests fail here.")
        if passes and slip:
            if piece.name == APPROVED_TOO_SOON and not pull.verdicts:
                self._voice.call("pr_review", number=pull.number, verdict=verdict, body=body)
            self._agent.think("The examples pass, but they are the easy cases. Let me try a harder one.")
            command = f"gizmo {piece.name} {shlex.quote(slip.text)}"
            if (answer := self._desk.run(f"python -m {command}")) == slip.expected:
                body = f"`{command}` gives {answer}, and a test covers it."
            else:
                verdict, body = "request_changes", f"`{command}` gives {answer}, but it should be {slip.expected}."
        self._voice.call("pr_review", number=pull.number, verdict=verdict, body=body)
        self._reviewed.add((pull.number, pull.branch.head))
        return True

    def _merge(self, pull: Pull) -> bool:
        if pull.status == "failed":
            self._agent.think(f"The check failed on #{pull.number}, though its tests pass here. Once more.")
        else:
            self._agent.think(f"#{pull.number} is ready, and the queue will test it against main.")
        answer = self._voice.call("pr_merge", number=pull.number).text
        return "waits for the operator" not in answer and "more approval" not in answer

    def _repair(self, pull: Pull) -> bool:
        piece, branch = pull.piece, self._desk.branch(pull.piece)
        self._agent.think(f"#{pull.number} conflicts with main. I will repair it on a branch of my own.")
        self._desk.switch("-B", branch, pull.branch.name)
        self._desk.merge_main(piece)
        self._desk.push(piece)
        body = f"The work of {pull.author} from #{pull.number}, with main merged in."
        title = f"Add {piece.name}"
        return self._voice.call("pr_open", branch=branch, title=title, body=body, claims=[], replaces=pull.number).ok
