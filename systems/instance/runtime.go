package instance

import (
	"bytes"
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/mirror"
)

// An instanceRuntime is the resource that makes a world an instance. It applies the main world's
// requests, and builds each tick's report.
type instanceRuntime struct {
	ref      ecs.Ref // 0 in the main world
	world    *ecs.World
	migrator *migrator
	source   *mirror.Source           // nil unless projected
	lent     map[ecs.Ref]hosting.Unit // each lent unit's last checkpoint, which the main world also has

	params     hosting.OpenRequest
	awaitsRefs bool
	ending     bool
	onClose    []func()
	report     hosting.Report
}

// newInstanceRuntime creates an instance's world from its first request, with no systems yet.
func newInstanceRuntime(first hosting.Request, config ecs.Config, log *slog.Logger) *instanceRuntime {
	params := first.Open[0]
	size := params.Area.Max.Minus(params.Area.Min)
	config.Origin, config.Width, config.Height, config.Seed = params.Area.Min, size.X+1, size.Y+1, params.Seed
	w := ecs.NewWorld(config, log)
	w.Engine().GrantRefs(first.Refs...)
	w.Engine().SetRemotePlayers()
	rt := w.Resource[instanceRuntime]()
	*rt = instanceRuntime{ref: first.Instance, world: w, migrator: w.Resource[migrator](), lent: map[ecs.Ref]hosting.Unit{}, params: params}
	if params.Projected {
		rt.source = mirror.NewSource(w)
	}
	w.Engine().OnDestroyed(func(slot ecs.Slot) {
		if unit, lent := rt.lent[w.RefAt(slot)]; lent {
			delete(rt.lent, unit.Ref)
			rt.report.Lost = append(rt.report.Lost, hosting.Unit{Ref: unit.Ref, Epoch: unit.Epoch})
		}
	})
	return rt
}

// step runs a tick, and returns its report.
func (rt *instanceRuntime) step(requests []hosting.Request) hosting.Report {
	w, start := rt.world, time.Now()
	w.Engine().Step(func() {
		for _, request := range requests {
			rt.applyRequest(request)
		}
	})
	if w.Engine().HaltErr() != nil {
		return hosting.Report{}
	}
	if rt.ending {
		rt.close()
	} else if rt.source != nil {
		rt.report.Update = rt.source.Update(nil)
	}
	if len(rt.report.Returned)+len(rt.report.Notes)+len(rt.report.Lost) > 0 && !rt.params.NoTransfers {
		rt.checkpointUnits()
	}
	if !rt.awaitsRefs && countRefs(w.Engine().UnusedRefs()) < rt.params.Kind.SpawnBurst {
		rt.awaitsRefs, rt.report.WantsRefs = true, true
	}
	report := rt.report
	rt.report = hosting.Report{}
	report.Instance, report.Panics, report.Load = rt.ref, w.Engine().Panics(), float64(time.Since(start))/float64(w.Interval())
	return report
}

func (rt *instanceRuntime) applyRequest(request hosting.Request) {
	w := rt.world
	if len(request.Refs) > 0 {
		w.Engine().GrantRefs(request.Refs...)
		rt.awaitsRefs = false
	}
	for _, unit := range request.Units {
		rt.lent[unit.Ref] = unit
		if err := rt.migrator.importUnit(unit); err != nil {
			panic(err)
		}
	}
	for _, call := range request.Calls {
		if !w.Alive(call.Call.Unit) && slices.ContainsFunc(rt.report.Returned, func(u hosting.Unit) bool { return u.Ref == call.Call.Unit }) {
			continue // the main world runs it when the unit arrives
		}
		answer := hosting.Response{ID: call.ID}
		if err := w.Engine().ExecuteForwarded(call.Call); err != nil {
			answer.Refusal = cmp.Or(strings.ToValidUTF8(err.Error(), "?"), "refused")
		}
		rt.report.Answers = append(rt.report.Answers, answer)
	}
	deliverMessages(w, rt.ref, request.Notes)
	rt.ending = rt.ending || request.Close
}

func (rt *instanceRuntime) sendHome(ref ecs.Ref, at space.Point) {
	leased, isLent := rt.lent[ref]
	if isLent {
		delete(rt.lent, ref)
		rt.world.OnRollback(func() { rt.lent[ref] = leased })
	}
	unit := hosting.Unit{Ref: ref, Epoch: leased.Epoch, At: at}
	rt.migrator.exportUnit(&unit, func() { rt.report.Returned = append(rt.report.Returned, unit) })
}

// checkpointUnits reports the state of every lent unit that has changed since its last
// checkpoint. It runs in each tick in which a lent unit dies, or a unit or message is sent to
// the main world. Otherwise a failure would roll the remaining units back to before a transfer,
// which would duplicate what they gave and lose what they received.
func (rt *instanceRuntime) checkpointUnits() {
	var encoded []byte
	for _, ref := range slices.Sorted(maps.Keys(rt.lent)) {
		unit := rt.lent[ref]
		if encoded = rt.world.Engine().Copy(encoded[:0], rt.world.Slot(ref), attr.Everything, false); !bytes.Equal(encoded, unit.Fields) {
			unit.Fields = bytes.Clone(encoded)
			rt.lent[ref], rt.report.Amended = unit, append(rt.report.Amended, unit)
		}
	}
}

func (rt *instanceRuntime) close() {
	for _, hook := range rt.onClose {
		hook()
	}
	for _, ref := range slices.Sorted(maps.Keys(rt.lent)) {
		if unit, isLent := rt.lent[ref]; isLent { // a hook may have destroyed it
			rt.sendHome(ref, unit.Home)
		}
	}
	if rt.source != nil { // the last tick's events
		rt.report.Update = rt.source.Update(nil)
	}
	rt.report.Ended, rt.report.SpareRefs = true, rt.world.Engine().UnusedRefs()
}

func countRefs(ranges []ecs.RefRange) (count int) {
	for _, r := range ranges {
		count += int(r.End - r.First)
	}
	return count
}
