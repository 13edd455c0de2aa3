package instance

import (
	"errors"
	"maps"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hosting"
)

// A lease records which instance holds a lent unit. Unit is the checkpoint that a failure
// restores.
type lease struct {
	hosting.Unit
	holder *instanceState
}

// A forwardedCall is a command that was sent to an instance and awaits its response.
type forwardedCall struct {
	hosting.Call
	outcome *ecs.Pending
}

func (mgr *manager) lendUnit(inst *instanceState, ref ecs.Ref, at space.Point) {
	mgr.lastID++
	unitLease := &lease{hosting.Unit{Ref: ref, Epoch: mgr.lastID, At: at, Home: at}, inst}
	if position, ok := mgr.world.Get[components.Position](ref); ok {
		unitLease.Home = position.Point()
	}
	mgr.leases[ref], inst.leases[ref] = unitLease, unitLease
	mgr.world.OnRollback(func() { mgr.releaseLease(inst, unitLease.Unit) })
	mgr.world.Resource[migrator]().exportUnit(&unitLease.Unit, func() { inst.sendRequest(hosting.Request{Units: []hosting.Unit{unitLease.Unit}}) })
}

// findLease returns the lease of a reported unit, or nil if it has none with the same epoch.
func (inst *instanceState) findLease(unit hosting.Unit) *lease {
	if unitLease := inst.leases[unit.Ref]; unitLease != nil && unitLease.Epoch == unit.Epoch {
		return unitLease
	}
	return nil
}

// releaseLease removes and returns the lease that findLease finds.
func (mgr *manager) releaseLease(inst *instanceState, unit hosting.Unit) *lease {
	unitLease := inst.findLease(unit)
	if unitLease != nil {
		delete(inst.leases, unit.Ref)
		delete(mgr.leases, unit.Ref)
	}
	return unitLease
}

func (mgr *manager) updateCheckpoint(inst *instanceState, unit hosting.Unit) error {
	unitLease := inst.findLease(unit)
	if unitLease == nil {
		return nil
	}
	unit.At = unitLease.Home
	parts, err := mgr.world.Resource[migrator]().decodeUnit(unit)
	if err == nil {
		unitLease.Fields = unit.Fields
		mgr.world.Resource[components.Saves]().UpdateCheckpoint(unit.Ref, parts)
	}
	return err
}

func (mgr *manager) handleLostUnit(inst *instanceState, unit hosting.Unit) {
	if mgr.releaseLease(inst, unit) == nil {
		return
	}
	mgr.world.Resource[components.Saves]().DeleteCheckpoint(unit.Ref)
	for _, hook := range mgr.onLost {
		hook(unit.Ref, inst.ref)
	}
}

func (mgr *manager) handleReturnedUnit(inst *instanceState, unit hosting.Unit) {
	unitLease := mgr.releaseLease(inst, unit)
	if unitLease == nil && (unit.Epoch != 0 || mgr.leases[unit.Ref] != nil) {
		return
	}
	if err := mgr.world.Resource[migrator]().importUnit(unit); err != nil {
		mgr.world.Log().Error("a unit cannot come home as it is", "unit", unit.Ref, "instance", inst.ref, "error", err)
		if unitLease != nil {
			mgr.restoreCheckpoint(unitLease)
		}
	}
	mgr.runCallsLocally(inst, func(call forwardedCall) bool { return call.Call.Call.Unit == unit.Ref })
}

// recoverUnits restores, from their checkpoints, the units that an ended instance did not
// return. If it failed, its pending calls are refused and not rerun, since one of them may have
// been the cause.
func (mgr *manager) recoverUnits(inst *instanceState, failed bool) {
	for ; failed && len(inst.calls) > 0; inst.calls = inst.calls[1:] {
		*inst.calls[0].outcome = ecs.Pending{Done: true, Refusal: errors.New("that unit's instance has failed")}
	}
	for _, ref := range slices.Sorted(maps.Keys(inst.leases)) {
		mgr.restoreCheckpoint(mgr.releaseLease(inst, inst.leases[ref].Unit))
	}
	mgr.runCallsLocally(inst, func(forwardedCall) bool { return true })
}

func (mgr *manager) restoreCheckpoint(unitLease *lease) {
	if slot := mgr.world.Slot(unitLease.Ref); mgr.world.IsMirrored(slot) { // an invalid report left a replica with the same ref
		mgr.findHolder(unitLease.Ref).mirror.Remove(slot)
	}
	unitLease.At = unitLease.Home
	if err := mgr.world.Resource[migrator]().importUnit(unitLease.Unit); err != nil {
		panic(err) // unreachable: this world encoded or validated the checkpoint, and kept its ref free
	}
}

func (mgr *manager) findHolder(unit ecs.Ref) *instanceState {
	if unitLease := mgr.leases[unit]; unitLease != nil {
		return unitLease.holder
	}
	if slot := mgr.world.Slot(unit); mgr.world.IsMirrored(slot) {
		return mgr.instances[slices.IndexFunc(mgr.instances, func(inst *instanceState) bool { return inst.mirror != nil && inst.mirror.Has(slot) })]
	}
	return nil
}

func (mgr *manager) forwardCall(call ecs.Call) *ecs.Pending {
	inst := mgr.findHolder(call.Unit)
	switch {
	case inst == nil:
		return nil
	case inst.host == nil:
		return &ecs.Pending{Done: true, Refusal: errors.New("that unit's instance has not started yet")}
	}
	mgr.lastID++
	call.Payload = slices.Clone(call.Payload)
	call.Seen = ecs.RefsIn(nil, call.Payload, func(ref ecs.Ref) bool { return components.Sees(mgr.world, call.From, ref) })
	sent := forwardedCall{hosting.Call{ID: mgr.lastID, Call: call}, new(ecs.Pending)}
	inst.calls = append(inst.calls, sent)
	inst.sendRequest(hosting.Request{Calls: []hosting.Call{sent.Call}})
	return sent.outcome
}

// applyResponses completes the forwarded calls, and ignores responses to calls that have run
// locally.
func (inst *instanceState) applyResponses(answers []hosting.Response) {
	for _, answer := range answers {
		if i := slices.IndexFunc(inst.calls, func(call forwardedCall) bool { return call.ID == answer.ID }); i >= 0 {
			inst.calls[i].outcome.Done = true
			if answer.Refusal != "" {
				inst.calls[i].outcome.Refusal = errors.New(answer.Refusal)
			}
			inst.calls = slices.Delete(inst.calls, i, i+1)
		}
	}
}

// runCallsLocally runs in the main world the calls that isUndelivered selects: those that were
// in flight when their unit left the instance. Calls that arrived earlier were answered before
// the unit was returned.
func (mgr *manager) runCallsLocally(inst *instanceState, isUndelivered func(forwardedCall) bool) {
	var calls []forwardedCall
	inst.calls = slices.DeleteFunc(inst.calls, func(call forwardedCall) bool {
		if isUndelivered(call) {
			calls = append(calls, call)
		}
		return isUndelivered(call)
	})
	for _, call := range calls {
		call.outcome.Refusal, call.outcome.Done = mgr.world.Engine().ExecuteForwarded(call.Call.Call), true
	}
}
