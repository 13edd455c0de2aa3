package client

import (
	"github.com/throng-go/throng/internal/hot"
	"github.com/throng-go/throng/net/wire"
)

// A prefetcher reads the memory that a frame will edit, one level of pointers at a time, so
// that the cache misses overlap. In a process with hundreds of replicas, those misses are
// most of the cost of a frame.
type prefetcher struct {
	entities   []*Entity
	components []*Object
	sink       int // stops the compiler from eliminating the reads
}

func (p *prefetcher) prefetch(r *Replica, frame *wire.Frame) {
	for _, turn := range frame.Turns {
		if e := r.Entities[turn.Ref]; e != nil {
			p.sink += int(e.Path.Speed)
		}
	}
	for _, change := range frame.Changes {
		if e := r.Entities[change.Ref]; e != nil {
			p.entities = append(p.entities, e)
		}
	}
	for _, e := range p.entities {
		if e.lastEdited < len(e.Values) {
			component, _ := e.Values[e.lastEdited].(*Object)
			p.components = append(p.components, component)
		}
	}
	for _, c := range p.components {
		if c != nil && len(c.Values) > 0 {
			p.sink += hot.BoolToInt(c.Values[0] == nil) + hot.BoolToInt(c.Values[len(c.Values)-1] == nil)
		}
	}
	clear(p.entities)
	clear(p.components)
	p.entities, p.components = p.entities[:0], p.components[:0]
}
