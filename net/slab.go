package net

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/gobwas/ws"
)

// A slab is a reference-counted buffer that stores many clients' messages contiguously, from
// the tick until they are written. A buffer per client would grow to that client's largest
// message, and would never be in the CPU cache.
type slab struct {
	bytes.Buffer
	header   [ws.MaxHeaderSize]byte // scratch space
	refCount atomic.Int32           // one for each conn that points into it, plus one until it is full
}

const slabSize = 64 << 10

// A sync.Pool has a cache per core, so each worker fills a slab of its own.
var (
	openSlabs  sync.Pool
	emptySlabs = sync.Pool{New: func() any { return new(slab) }}
)

// takeSlab returns a slab with at least minFree bytes available, and adds a reference to it.
// The caller must put it back in openSlabs.
func takeSlab(minFree int) *slab {
	s, _ := openSlabs.Get().(*slab)
	if s == nil || s.Available() < minFree {
		s.release()
		s = emptySlabs.Get().(*slab)
		s.Reset()
		s.Grow(max(minFree, slabSize))
		s.refCount.Store(1)
	}
	s.refCount.Add(1)
	return s
}

func (s *slab) release() {
	if s != nil && s.refCount.Add(-1) == 0 && s.Cap() <= slabSize {
		emptySlabs.Put(s)
	}
}
