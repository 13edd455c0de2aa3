package broadcast

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// An encodingCache keeps the encodings that many viewers share, until their entities change.
// Workers read it without a lock: an entry is written under its page's mutex, and published
// by the atomic store of its state. Entries are evicted only while no worker runs.
//
// An entity has entryKindCount entries. Nine are for unaffiliated viewers: a snapshot for
// each layer (kinds 0-2), a delta for each layer (3-5), and the fields gained by moving from
// layer 2 to 1, 3 to 1 and 3 to 2 (6-8). Nine more are the same for teammates.
type encodingCache struct {
	// pages holds entryKindCount pages for each range of pageSlots slots. They are allocated
	// on first use, since most of a large map is never seen.
	pages []atomic.Pointer[page]
}

const (
	kindsPerAudience = 9
	entryKindCount   = 2 * kindsPerAudience
	pageSlots        = 64
)

// Sets of entry kinds, with a bit for each kind.
const (
	allEntries = 1<<entryKindCount - 1
	// farEntries stay valid after an edit that only layer 1 sees: unaffiliated viewers'
	// snapshots for layers 2 and 3, and their gain from layer 3 to 2.
	farEntries = 0b100_000_110
)

// computeEntryKind returns the kind of the entry that holds an encoding. oldAccess and
// newAccess must agree in the team flag.
func computeEntryKind(form encodingForm, oldAccess, newAccess wire.AccessMask) uint8 {
	kind := uint8(newAccess & wire.AccessTeam / wire.AccessTeam * kindsPerAudience)
	switch form {
	case formSnapshot:
		return kind + uint8(newAccess.Layer()-1)
	case formDelta:
		return kind + uint8(max(oldAccess.Layer(), newAccess.Layer())+2)
	default:
		return kind + uint8(oldAccess.Layer()+newAccess.Layer()+3)
	}
}

type page struct {
	entries  [pageSlots]cacheEntry
	overflow *[pageSlots][]byte // the encodings that do not fit in cacheEntry.inline

	mutex   sync.Mutex
	scratch []byte
}

// A cacheEntry is 32 bytes, so that a crowd's entries stay in the CPU cache.
type cacheEntry struct {
	state  atomic.Uint32 // 0 if empty; otherwise the encoding's size plus one, and maskedFlag
	inline [28]byte
}

// maskedFlag is set in the state of an entry that omits a ref to a hidden entity.
const maskedFlag = 1 << 31

func (c *encodingCache) grow(slots int) {
	if missing := (slots/pageSlots+1)*entryKindCount - len(c.pages); missing > 0 {
		c.pages = append(c.pages, make([]atomic.Pointer[page], missing)...)
	}
}

func (c *encodingCache) getPagePointer(slot ecs.Slot, kind uint8) *atomic.Pointer[page] {
	return &c.pages[int(slot/pageSlots)*entryKindCount+int(kind)]
}

// peek returns an entry and its state, which is 0 if the entry is empty.
func (c *encodingCache) peek(slot ecs.Slot, kind uint8) (*cacheEntry, uint32) {
	page := c.getPagePointer(slot, kind).Load()
	if page == nil {
		return nil, 0
	}
	cached := &page.entries[slot%pageSlots]
	return cached, cached.state.Load()
}

// read returns the encoding in an entry that is not empty.
func (c *encodingCache) read(slot ecs.Slot, kind uint8, cached *cacheEntry, state uint32) []byte {
	if size := state&^maskedFlag - 1; size <= uint32(len(cached.inline)) {
		return cached.inline[:size]
	}
	return c.getPagePointer(slot, kind).Load().overflow[slot%pageSlots]
}

// fill stores the result of encode in an entry, unless another worker has filled it.
func (c *encodingCache) fill(slot ecs.Slot, kind uint8, encode func(dst []byte) (encoded []byte, isMasked bool)) {
	pagePointer := c.getPagePointer(slot, kind)
	if pagePointer.Load() == nil {
		pagePointer.CompareAndSwap(nil, new(page))
	}
	page := pagePointer.Load()
	page.mutex.Lock()
	defer page.mutex.Unlock()
	cached := &page.entries[slot%pageSlots]
	if cached.state.Load() != 0 {
		return
	}
	var isMasked bool
	page.scratch, isMasked = encode(page.scratch[:0])
	if copy(cached.inline[:], page.scratch) < len(page.scratch) {
		if page.overflow == nil {
			page.overflow = new([pageSlots][]byte)
		}
		overflow := &page.overflow[slot%pageSlots]
		*overflow = append((*overflow)[:0], page.scratch...)
	}
	state := uint32(len(page.scratch)) + 1
	if isMasked {
		state |= maskedFlag
	}
	cached.state.Store(state)
}

// evict empties slot's entries of the kinds in the bit set kinds.
func (c *encodingCache) evict(slot ecs.Slot, kinds uint) {
	c.grow(int(slot))
	for ; kinds != 0; kinds &= kinds - 1 {
		if cached, state := c.peek(slot, uint8(bits.TrailingZeros(kinds))); state != 0 {
			cached.state = atomic.Uint32{} // no worker is running, and Store would wait for each cache miss
		}
	}
}
