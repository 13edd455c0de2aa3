package broadcast

import (
	"sync"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/net/wire"
)

// A fieldCache encodes an entity's fields once for each set of tags that some viewer has,
// when the first such viewer needs them. It is safe for concurrent use by workers.
//
// Encodings for viewers with no ownership or subscription are kept in the encodingCache
// until the entity changes. Rarer ones are kept until the end of the tick. Both mask every
// ref to a hidden entity, so a viewer that may see one of those gets an encoding of its own.
type fieldCache struct {
	world      *ecs.World
	feed       *ecs.ChangeTracker
	visibility *components.VisibilityIndex
	encodingCache
	_ [64]byte // keeps mutex off the cache line of the read-only fields

	mutex sync.Mutex
	rare  map[encodeRequest]rareEncoding
	arena []byte
}

type rareEncoding struct {
	encoded []byte
	masked  bool
}

// An encodeRequest identifies one encoding of an entity's fields.
type encodeRequest struct {
	slot                 ecs.Slot
	form                 encodingForm
	oldFilter, newFilter attr.Filter
}

type encodingForm uint8

const (
	formSnapshot    encodingForm = iota // a snapshot of every field that the viewer has access to
	formDelta                           // this tick's changes to the fields that it had, and still has, access to
	formGain                            // the fields that it has just gained access to
	formReplacement                     // a delta that brings any replica up to date
)

func (c *fieldCache) init(w *ecs.World) {
	c.world, c.feed, c.rare = w, ecs.NewChangeTracker(w, attr.Clients, wire.ClientFilter), map[encodeRequest]rareEncoding{}
	c.visibility = w.Resource[components.VisibilityIndex]()
}

// An accessChange is one viewer's access to one entity, before this tick and now.
type accessChange struct {
	viewer, slot         ecs.Slot
	oldAccess, newAccess wire.AccessMask
	subscription         *links.Subscription // nil unless the link is Subscribed
}

// isCommon reports whether the encodingCache covers v: the viewer is not the owner, has no
// subscription, and at most its layer has changed.
func (v *accessChange) isCommon() bool {
	return v.newAccess < wire.AccessOwner && (v.oldAccess == 0 || v.oldAccess^v.newAccess < wire.AccessTeam) && v.subscription == nil
}

func (v *accessChange) mayGain() bool { return !v.isCommon() || v.newAccess < v.oldAccess }

func (v *accessChange) makeRequest(form encodingForm) encodeRequest {
	oldAccess, newAccess := wire.Access{Mask: v.oldAccess}, wire.Access{Mask: v.newAccess}
	if v.subscription != nil {
		oldAccess.Subscriptions, newAccess.Subscriptions = v.subscription.Sent, v.subscription.Requested
	}
	switch form {
	case formGain:
		return encodeRequest{v.slot, form, oldAccess.Filter(), newAccess.Filter()}
	case formDelta:
		return encodeRequest{slot: v.slot, form: form, newFilter: oldAccess.Filter().And(newAccess.Filter())}
	default:
		return encodeRequest{slot: v.slot, form: form, newFilter: newAccess.Filter()}
	}
}

// A fieldEncoder is one worker's handle on a fieldCache.
type fieldEncoder struct {
	cache    *fieldCache
	mask     attr.Mask
	observer components.Observer
	masked   bool
	scratch  []byte
	_        [64]byte // prevents false sharing between workers
}

func newFieldEncoder(cache *fieldCache) *fieldEncoder {
	e := &fieldEncoder{cache: cache}
	e.mask.Hides = func(ref ecs.Ref) bool {
		hidden := cache.visibility.IsHiddenFrom(ref, e.observer)
		e.masked = e.masked || hidden
		return hidden
	}
	return e
}

// getEncoding returns the given form of an entity's fields for one viewer. The result may be
// valid only until the next call.
func (e *fieldEncoder) getEncoding(v *accessChange, form encodingForm) []byte {
	var (
		encoded  []byte
		isMasked bool
	)
	switch {
	case form != formReplacement && v.isCommon():
		encoded, isMasked = e.getCommon(v, form)
	case v.newAccess&wire.AccessOwner != 0: // an entity has too few owners for caching to help
		return e.encodeFor(v, form)
	default:
		encoded, isMasked = e.getRare(v.makeRequest(form))
	}
	if isMasked && e.cache.visibility.Observer(v.viewer).MaySeeHidden {
		return e.encodeFor(v, form)
	}
	return encoded
}

func (e *fieldEncoder) getCommon(v *accessChange, form encodingForm) (encoded []byte, isMasked bool) {
	shared, kind := &e.cache.encodingCache, computeEntryKind(form, v.oldAccess, v.newAccess)
	cached, state := shared.peek(v.slot, kind)
	if state == 0 {
		shared.fill(v.slot, kind, func(dst []byte) ([]byte, bool) { return e.encode(dst, v.makeRequest(form), components.Observer{}) })
		cached, state = shared.peek(v.slot, kind)
	}
	return shared.read(v.slot, kind, cached, state), state&maskedFlag != 0
}

func (e *fieldEncoder) getRare(r encodeRequest) (encoded []byte, isMasked bool) {
	c := e.cache
	c.mutex.Lock()
	defer c.mutex.Unlock()
	cached, ok := c.rare[r]
	if !ok {
		start := len(c.arena)
		c.arena, cached.masked = e.encode(c.arena, r, components.Observer{})
		cached.encoded = c.arena[start:]
		c.rare[r] = cached
	}
	return cached.encoded, cached.masked
}

func (e *fieldEncoder) encodeFor(v *accessChange, form encodingForm) []byte {
	e.scratch, _ = e.encode(e.scratch[:0], v.makeRequest(form), e.cache.visibility.Observer(v.viewer))
	return e.scratch
}

func (e *fieldEncoder) encode(dst []byte, r encodeRequest, observer components.Observer) (encoded []byte, isMasked bool) {
	c := e.cache
	e.observer, e.masked = observer, false
	if c.visibility.AnyHidden() {
		r.newFilter = r.newFilter.Masking(&e.mask)
	}
	switch r.form {
	case formDelta:
		dst = c.feed.Change(dst, r.slot, r.newFilter)
	case formGain:
		dst = c.feed.Reveal(dst, r.slot, r.oldFilter, r.newFilter)
	default:
		dst = c.world.Engine().Copy(dst, r.slot, r.newFilter, r.form == formReplacement)
	}
	return dst, e.masked
}

// invalidateEdited evicts the cache entries that an edit to slot has outdated, and returns
// the edit's dirty flag. Telling editedNear from editedFar costs an encoding, so it does
// that only if hasAvatarViewers is true, since avatars' links are on every layer.
func (e *fieldEncoder) invalidateEdited(slot ecs.Slot, hasAvatarViewers bool) dirtyFlags {
	e.cache.evict(slot, allEntries&^farEntries)
	if hasAvatarViewers {
		if change, isMasked := e.getCommon(&accessChange{slot: slot, oldAccess: 2, newAccess: 2}, formDelta); len(change) == 0 && !isMasked {
			return editedNear
		}
	}
	e.cache.evict(slot, farEntries)
	return editedFar
}

func (c *fieldCache) endTick() {
	c.feed.Clear()
	clear(c.rare)
	c.arena = c.arena[:0]
}
