"""What always happens in a demo that is left alone."""

from agensh_core import events as ev


def test_main_ends_green_with_every_tool(played):
    played.assert_finished()
    assert "scripted" in played.output
    assert not played.processes()


def test_an_overlap_is_settled_by_dm(played):
    later = next(claim for claim in played.entries("CLAIM") if claim.overlaps)
    (first,) = played.events(ev.EntryWritten, id=later.overlaps[0])
    offer = played.events(ev.MessageSent, actor=later.actor, to=first.actor)[0]
    (release,) = played.events(ev.ClaimEnded, id=later.id, cause="released")
    assert later.seq < offer.seq < release.seq
    assert any("I keep" in dm.text for dm in played.events(ev.MessageSent, actor=first.actor, to=later.actor))


def test_a_fail_saves_a_peer_who_unfolds_and_cites_it(played):
    fail = next(entry for entry in played.entries("FAIL") if "width" in entry.text)
    readers = {event.actor for event in played.events(ev.EntriesUnfolded) if fail.id in event.ids}
    citers = {pr.actor for pr in played.events(ev.PrOpened) if f"[{fail.id}]" in pr.body}
    saved = readers & citers - {fail.actor}
    assert saved
    for peer in saved:
        assert not [call for call in played.events(ev.ToolFinished, worker=peer) if "FAILED" in (call.error or "")]


def test_a_review_requests_changes_and_then_approves(played):
    (objection,) = played.events(ev.PrReviewed, verdict="request_changes")
    (approval,) = played.events(ev.PrReviewed, verdict="approve", number=objection.number, actor=objection.actor)
    fix = played.events(ev.PrUpdated, number=objection.number)[0]
    (merge,) = played.events(ev.PrMerged, number=objection.number)
    assert objection.seq < fix.seq < approval.seq < merge.seq


def test_a_real_conflict_is_resolved_with_both_sides_kept(played):
    (conflict,) = played.events(ev.PrConflicted)
    assert conflict.files == ("gizmo/aliases.py",)
    assert played.events(ev.PrMerged, number=conflict.number)
    aliases = played.show("main:gizmo/aliases.py")
    assert '"rome"' in aliases and '"unroman"' in aliases


def test_one_worker_is_stuck_until_it_is_healed_and_nothing_else_is_diagnosed(played):
    ((worker, rule),) = played.diagnoses
    assert rule == "silent_command"
    assert [(order.worker, order.order) for order in played.events(ev.WorkerOrdered)] == [(worker, "kill")]


def test_every_worker_is_metered_on_the_wire(played):
    for worker in played.state.workers.values():
        assert 0 < worker.spend.tokens.cached < worker.spend.tokens.input
        assert worker.spend.dollars > 0 and worker.context
    assert not [call for call in played.events(ev.ModelCalled) if call.estimated or call.fault]
