package node

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/net/wire"
)

// A replicaWorld is a gateway's local world: the mirrored entities, plus the cameras whose views
// the gateway owns. It has no clock, and steps to the tick of each update.
type replicaWorld struct {
	w           *ecs.World // nil until the settings come
	reconfigure func(settings []string) error
	mirror      *mirror.Mirror
	updates     []cluster.Broadcast
	snapshot    snapshotReceiver
	wasCurrent  bool
	countedAt   int64 // the tick of the last count of the views

	cameraCount   int
	acceptedViews []*clientSession  // clients whose views were handed over in the current batch
	pendingViews  []*clientSession  // clients whose views wait for the mirror to have their entity
	revokedViews  []*clientSession  // clients whose views were revoked in the current batch
	scratchFrame  wire.FrameBuilder // for frames that the broadcast system does not build
}

func (t *worldSession) configure(settings []string) (err error) {
	if t.w != nil {
		return t.reconfigure(settings)
	}
	if t.w, t.reconfigure, err = t.NewReplicaWorld(t.world.Game, settings); err != nil {
		return err
	}
	t.mirror = mirror.New(t.w)
	t.mirror.MarkDesynced()
	return nil
}

// isCurrent reports whether the mirror is in sync and at most one second behind the batches,
// which allows for updates in flight.
func (t *worldSession) isCurrent() bool {
	return t.w != nil && t.mirror.IsCurrent() && t.batchTick-t.w.Tick() <= int64(t.w.TickRate())
}

// hasDueUpdate reports whether the batch for the oldest queued update has been read. Updates
// wait for their batch so that the mirror is never ahead of the camera records.
func (t *worldSession) hasDueUpdate() bool {
	return t.w != nil && len(t.updates) > 0 && mirror.TickOf(t.updates[0].Data) <= t.batchTick
}

// step applies all due updates in one tick.
func (t *worldSession) step() {
	due := slices.IndexFunc(t.updates, func(u cluster.Broadcast) bool { return mirror.TickOf(u.Data) > t.batchTick })
	if due < 0 {
		due = len(t.updates)
	}
	t.w.Engine().Resume(max(t.w.Tick(), mirror.TickOf(t.updates[due-1].Data)-1), 0)
	t.w.Engine().Step(func() {
		for _, update := range t.updates[:due] {
			t.applyUpdate(update)
			t.reportProgress() // a long backlog is not a stall
		}
		t.pendingViews = slices.DeleteFunc(t.pendingViews, t.tryAttachView)
	})
	t.updates = slices.Delete(t.updates, 0, due)
	if t.w.Tick()-t.countedAt >= int64(t.w.TickRate()) {
		t.countViews()
	}
}

// countViews sends the total size of this gateway's views, for the world's status line.
func (t *worldSession) countViews() {
	total := 0
	for _, v := range t.clients {
		if v.viewer != nil {
			total += v.viewer.inView
		}
	}
	t.countedAt = t.w.Tick()
	beginRecord(&t.upstream, upInView, 0).Uint(uint64(total))
}

func (t *worldSession) applyUpdate(update cluster.Broadcast) {
	tick := mirror.TickOf(update.Data)
	chunk, skipped := t.snapshot.takeChunk(tick)
	if update.AfterGap || skipped {
		t.mirror.MarkDesynced()
	}
	if err := t.mirror.ApplyWithChunk(update.Data, chunk, tick); err != nil {
		t.Log.Error("cannot apply an update to the mirror; resynchronizing", "error", err)
	}
	if t.mirror.NeedsSnapshot() && !t.snapshot.isRequested {
		t.snapshot.isRequested = true
		beginRecord(&t.upstream, upSnapshot, 0)
	}
	if current := t.mirror.IsCurrent(); current && !t.wasCurrent {
		t.Log.Info("the mirror is current", "entities", t.w.Engine().Mirrored())
	} else if !current && t.wasCurrent {
		t.resyncs++
		t.Log.Warn("the mirror has missed updates, so cameras wait until it is current again")
	}
	t.wasCurrent = t.mirror.IsCurrent()
}

func (t *worldSession) acceptView(v *clientSession, ref ecs.Ref, knownRefs []ecs.Ref) {
	t.detachView(v)
	v.viewer, t.acceptedViews = newViewer(v, &t.replicaWorld, ref), append(t.acceptedViews, v)
	v.viewer.pendingLeaves, v.viewer.inView = knownRefs, len(knownRefs)
	t.cameraCount++
}

// endHandovers runs at the end of a batch, when its tick is known.
func (t *worldSession) endHandovers() {
	for _, v := range t.acceptedViews {
		if v.viewer != nil {
			v.viewer.handoverTick, t.pendingViews = t.batchTick, append(t.pendingViews, v)
		}
	}
	for _, v := range t.revokedViews {
		if viewer := v.viewer; viewer != nil {
			if slot := t.w.Slot(viewer.sender.Ref); viewer.isAttached && slot != 0 {
				viewer.pendingLeaves = t.w.Resource[components.Views]().AppendSentRefs(viewer.pendingLeaves, slot)
			}
			t.scratchFrame.Start(t.batchTick)
			viewer.send(&t.scratchFrame, t.batchTick)
			writeShape(beginRecord(&t.upstream, upView, v.id), viewer.camera.Shape())
			t.upstream.Int(int64(viewer.view.Limit()))
			t.detachView(v)
		}
	}
	t.acceptedViews, t.revokedViews = t.acceptedViews[:0], t.revokedViews[:0]
}

// tryAttachView attaches v's view components once the mirror has its entity. It returns false if
// it must be retried.
func (t *worldSession) tryAttachView(v *clientSession) bool {
	viewer := v.viewer
	if viewer == nil || viewer.isAttached {
		return true
	}
	ref := viewer.sender.Ref
	if !t.mirror.IsCurrent() || t.w.Tick() < viewer.handoverTick || t.w.Slot(ref) == 0 {
		return false
	}
	viewer.isAttached = true
	for _, component := range []any{viewer.view, viewer.camera, &wire.Recipient{Outbox: viewer}} {
		if err := t.mirror.Attach(ref, component); err != nil {
			t.Log.Error("cannot keep a camera's view", "error", err)
			t.closeClient(v, wire.Closef(wire.CloseServerError, "this gateway cannot keep your view"))
			break
		}
	}
	return true
}

func (t *worldSession) detachView(v *clientSession) {
	if v.viewer == nil {
		return
	}
	ref := v.viewer.sender.Ref
	if v.viewer.isAttached {
		t.w.Remove[wire.Recipient](ref)
		t.w.Remove[components.Camera](ref)
		t.w.Remove[components.ViewSet](ref)
	}
	v.viewer = nil
	t.cameraCount--
}
