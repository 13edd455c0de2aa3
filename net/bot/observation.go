package bot

import (
	"maps"
	"slices"
	"sync"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
	"github.com/throng-go/throng/net/client"
)

// An observation is a client's own avatar, as it knew it at one tick.
type observation struct {
	entityState
	ref        ecs.Ref
	team       ecs.Ref
	captain    bool
	hasStealth bool // has a Stealth, so others may legitimately not see it
}

// An entityState is what a client knew of one entity.
type entityState struct {
	point         space.Point
	speed         int32
	layer         int8
	vendor        bool
	hasForcedLink bool
}

// A checker is the observation of a client with a full replica, and includes its whole view.
type checker struct {
	observation
	owns      bool         // it owns an entity in view other than itself
	camera    *cameraState // nil for an avatar
	relations []ecs.Ref
	visible   map[ecs.Ref]entityState

	entities     []*client.Entity // scratch space
	prefetchSink int              // keeps the compiler from removing the prefetching reads
}

func readEntityState(r *client.Replica, e *client.Entity, tick int64) entityState {
	return entityState{point: e.Path.At(tick, r.Welcome.Game.TickRate), speed: e.Path.Speed, layer: int8(e.Access.Mask.Layer())}
}

func newObservation(r *client.Replica, tick int64) observation {
	self := r.Self()
	w := observation{entityState: readEntityState(r, self, tick), ref: self.Ref, hasStealth: self.Get("Stealth") != nil}
	capacity, _ := self.Get("Team", "capacity").(int64)
	w.team, _ = self.Get("Team", "id").(ecs.Ref)
	w.vendor, w.captain = self.Get("Vendor") != nil, capacity > 0
	return w
}

// checkerPool recycles checkers, whose garbage would otherwise dominate the bot process's GC.
var checkerPool = sync.Pool{New: func() any { return &checker{visible: map[ecs.Ref]entityState{}} }}

func newChecker(r *client.Replica, tick int64) *checker {
	self, c := r.Self(), checkerPool.Get().(*checker)
	clear(c.visible)
	*c = checker{
		observation: newObservation(r, tick), camera: readCameraState(self), relations: c.relations[:0], visible: c.visible,
		entities: slices.AppendSeq(c.entities[:0], maps.Values(r.Entities)),
	}
	defer clear(c.entities)
	related, _ := self.Get("Relations", "with").(map[any]any)
	for ref := range related {
		c.relations = append(c.relations, ref.(ecs.Ref))
	}
	vendor := self.Type.FieldIndex("Vendor")
	isVendor := func(e *client.Entity) bool { return vendor >= 0 && c.camera == nil && e.Values[vendor] != nil }
	for _, e := range c.entities { // prefetch: a short loop overlaps its cache misses
		c.prefetchSink += len(e.Values) + int(e.Path.Speed)
	}
	for _, e := range c.entities {
		c.prefetchSink += hot.BoolToInt(isVendor(e))
	}
	for ref, e := range r.Entities {
		if ref != c.ref {
			seen := readEntityState(r, e, tick)
			seen.vendor, seen.hasForcedLink = isVendor(e), slices.Contains(c.relations, ref) || e.Access.HasTag(attr.Team)
			c.visible[ref], c.owns = seen, c.owns || e.Access.HasTag(attr.Owner)
		}
	}
	return c
}
