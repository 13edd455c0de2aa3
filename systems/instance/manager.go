package instance

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/mirror"
)

// A manager is the main world's resource for its instances. It assigns each to a host, sends it
// requests once they are committed, and applies the report of each of its ticks. For each lent
// unit it holds a lease with a checkpoint. The lease ends when the instance reports the unit as
// returned or lost. If the instance ends first, the unit is restored from the checkpoint, so it
// exists exactly once whatever fails.
type manager struct {
	world    *ecs.World
	settings *System
	kinds    map[string]hosting.Kind
	local    *Runner
	hosts    []*hostState // the local one first

	stopTimeout  func() time.Duration
	stopping     bool
	stopFailures []error // of instances, while stopping

	instances []*instanceState // in the order opened
	byRef     map[ecs.Ref]*instanceState
	leases    map[ecs.Ref]*lease
	// lastID is the last number used as a lease's epoch or a call's ID.
	lastID uint64
	refAllocator

	onLost []func(unit, instance ecs.Ref)
	onEnd  []func(instance ecs.Ref, err error)
}

// An instanceState is the main world's record of one instance, and a component of the entity
// that represents it.
type instanceState struct {
	world           *ecs.World
	ref             ecs.Ref
	plan            Plan
	host            *hostState        // nil until a host is assigned
	pendingRequests []hosting.Request // queued until a host is assigned
	mirror          *mirror.Mirror
	timer           ecs.Timer
	closing         bool

	leases     map[ecs.Ref]*lease
	calls      []forwardedCall
	load       float64 // in cores
	panicCount int
}

func (mgr *manager) Init(w *ecs.World) {
	mgr.world, mgr.byRef, mgr.leases = w, map[ecs.Ref]*instanceState{}, map[ecs.Ref]*lease{}
	w.OnRemove(func(_ ecs.Ref, inst *instanceState) { inst.close() })
}

func (mgr *manager) openInstance(plan Plan) ecs.Ref {
	inst := &instanceState{world: mgr.world, plan: plan, leases: map[ecs.Ref]*lease{}}
	inst.ref = mgr.world.Spawn(inst, new(components.Unsaved))
	if plan.Projected {
		inst.mirror = mirror.New(mgr.world)
	}
	mgr.instances, mgr.byRef[inst.ref] = append(mgr.instances, inst), inst
	mgr.world.OnRollback(func() { mgr.unregister(inst) })
	return inst.ref
}

func (mgr *manager) unregister(inst *instanceState) {
	mgr.instances = slices.DeleteFunc(mgr.instances, func(other *instanceState) bool { return other == inst })
	delete(mgr.byRef, inst.ref)
}

func (inst *instanceState) sendRequest(request hosting.Request) {
	request.Instance = inst.ref
	inst.world.Engine().AfterCommit(func() {
		if inst.host == nil {
			inst.pendingRequests = append(inst.pendingRequests, request)
		} else {
			inst.host.Send(request)
		}
	})
}

func (inst *instanceState) close() {
	if !inst.closing {
		inst.closing = true
		inst.world.OnRollback(func() { inst.closing = false })
		inst.sendRequest(hosting.Request{Close: true})
	}
}

func (mgr *manager) receiveReports() {
	for _, host := range slices.Clone(mgr.hosts) {
		reports, err := host.Receive()
		for i := range reports {
			host.leaving = host.leaving || reports[i].Leaving
			if inst := mgr.byRef[reports[i].Instance]; inst != nil && inst.host == host {
				mgr.applyReport(inst, &reports[i])
			}
		}
		if err != nil {
			mgr.dropHost(host, err)
		}
	}
}

// applyReport applies the mirror update before the returned units, so that a unit is never in
// the world as both a replica and an entity.
func (mgr *manager) applyReport(inst *instanceState, report *hosting.Report) {
	w := mgr.world
	inst.recordLoad(report.Load)
	if report.Panics > inst.panicCount {
		w.Engine().CountPanics(report.Panics - inst.panicCount)
		inst.panicCount = report.Panics
	}
	inst.applyResponses(report.Answers)
	if inst.mirror != nil && len(report.Update) > 0 {
		if err := inst.mirror.Apply(report.Update, w.Tick()); err != nil {
			mgr.endInstance(inst, err)
			return
		}
	}
	for _, unit := range report.Amended {
		if err := mgr.updateCheckpoint(inst, unit); err != nil {
			mgr.endInstance(inst, err)
			return
		}
	}
	for _, unit := range report.Lost {
		mgr.handleLostUnit(inst, unit)
	}
	for _, unit := range report.Returned {
		mgr.handleReturnedUnit(inst, unit)
	}
	deliverMessages(w, inst.ref, report.Notes)
	switch {
	case report.Failure != "":
		mgr.endInstance(inst, errors.New(report.Failure))
	case report.Ended:
		mgr.spareRefs = append(mgr.spareRefs, report.SpareRefs...)
		mgr.endInstance(inst, nil)
	case report.WantsRefs:
		inst.sendRequest(hosting.Request{Refs: mgr.grantRefs(mgr.kinds[inst.plan.Kind].SpawnBurst)})
	}
}

// endInstance recovers the instance's units, runs the OnEnd hooks and destroys its entity. err
// is nil unless it failed. Any later report from it is ignored.
func (mgr *manager) endInstance(inst *instanceState, err error) {
	w := mgr.world
	inst.close()
	inst.timer.Cancel()
	mgr.unregister(inst)
	if inst.mirror != nil {
		inst.mirror.Clear()
	}
	if err != nil {
		w.Log().Error("an instance failed", "instance", inst.ref, "kind", inst.plan.Kind, "units_restored", len(inst.leases), "error", err)
		err = fmt.Errorf("instance %d failed: %w", inst.ref, err)
		if mgr.stopping {
			mgr.stopFailures = append(mgr.stopFailures, err)
		}
	}
	mgr.recoverUnits(inst, err != nil)
	for _, hook := range mgr.onEnd {
		hook(inst.ref, err)
	}
	w.Destroy(inst.ref)
}
