package vision

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/hot"
)

// An entityCache copies the component data that vision needs into a dense table. Only the entities
// whose components changed are refreshed.
type entityCache struct {
	entities ecs.Table[entityState]
	teams    map[ecs.Ref][]ecs.Slot
	dirty    []ecs.Slot
	queries  []func()
	// changedTeams lists the teams that gained or lost a member in this tick.
	changedTeams []ecs.Ref
}

type entityState struct {
	ref          ecs.Ref
	team         ecs.Ref
	forcedPeers  []forcedPeer // sorted by ref
	teamCapacity int32        // the team's capacity if the entity is its captain, else 0
	inLargeTeam  bool         // an avatar in a large team; forcedPeers omits its teammates
	dirty        bool
}

func (c *entityCache) watch(w *ecs.World) {
	c.teams = map[ecs.Ref][]ecs.Slot{}
	c.watchComponent[components.ViewSet](w)
	c.watchComponent[components.Relations](w)
	c.watchComponent[components.Team](w)
	c.watchComponent[components.Vendor](w)
	c.watchComponent[components.Owner](w)
	w.OnRemove(func(ref ecs.Ref, _ *components.Position) { c.markDirtyIfCached(w.Slot(ref)) })
}

func (c *entityCache) watchComponent[T any, P interface {
	*T
	attr.Value
}](w *ecs.World) {
	changed := w.Changed[T, P]()
	markDirty := func(ref ecs.Ref, _ *T) bool {
		c.markDirty(w.Slot(ref))
		return true
	}
	c.queries = append(c.queries, func() { changed(markDirty) })
	w.OnRemove(func(ref ecs.Ref, removed *T) { markDirty(ref, removed) })
}

func (c *entityCache) markDirty(slot ecs.Slot) {
	if state := c.entities.At(slot); !state.dirty {
		state.dirty, c.dirty = true, append(c.dirty, slot)
	}
}

// markDirtyIfCached skips entities that have none of the watched components, such as scenery.
func (c *entityCache) markDirtyIfCached(slot ecs.Slot) {
	if c.entities.Get(slot).ref != 0 {
		c.markDirty(slot)
	}
}

// refreshCache updates the roles, cap and forced peers of each dirty entity. Roles come first for
// all entities, because caps and forced peers depend on team membership.
func (s *System) refreshCache() {
	c := &s.cache
	for _, query := range c.queries {
		query()
	}
	for _, entity := range s.positionChanges.Teleported {
		c.markDirtyIfCached(entity.Slot)
	}
	for _, slot := range c.dirty {
		s.updateRoles(slot)
	}
	slices.Sort(c.changedTeams)
	for _, team := range slices.Compact(c.changedTeams) {
		s.markTeamDirty(team)
	}
	for _, slot := range c.dirty {
		c.entities[slot].dirty = false
		s.updateCap(slot)
		s.updateForcedPeers(slot)
	}
	c.dirty, c.changedTeams = c.dirty[:0], c.changedTeams[:0]
}

// updateRoles records whether slot is an avatar, whether it is a vendor, and its team.
func (s *System) updateRoles(slot ecs.Slot) {
	w, state, set := s.world, &s.cache.entities[slot], &s.table.Sets[slot]
	if ref := w.RefAt(slot); ref != state.ref {
		s.cache.setTeam(slot, 0)
		state.ref, state.forcedPeers = ref, nil
	}
	isOnMap := s.grid.Has(slot)
	if avatar := isOnMap && set.Viewer; s.avatars.Set(slot, avatar) && avatar {
		s.queueSearch(slot)
	}
	if isOnMap && set.Viewer && set.Links == nil {
		// Preallocate for a full view, so that steady-state ticks do not grow these slices.
		const vendorCapacity, leaveCapacity = 100, 96
		set.Links = slices.Grow(set.Links, s.Cap+s.NearExtra+vendorCapacity)
		s.table.DirtyLinks[slot].Leaves = slices.Grow(s.table.DirtyLinks[slot].Leaves, leaveCapacity)
	}

	vendor := isOnMap && w.Has[components.Vendor](state.ref)
	s.vendorCount += hot.BoolToInt(vendor) - hot.BoolToInt(s.vendorGrid.Has(slot))
	if vendor {
		s.vendorGrid.Put(slot, s.grid.Point(slot))
	} else if set.Vendor {
		s.vendorGrid.Remove(slot)
		s.table.Proposals.RemovedVendors = append(s.table.Proposals.RemovedVendors, slot)
	}
	set.Vendor = vendor

	var id ecs.Ref
	state.teamCapacity = 0
	if team, ok := w.Get[components.Team](state.ref); ok {
		id, state.teamCapacity = team.ID(), team.Capacity()
	}
	if state.team != id && state.team != 0 {
		s.markForcedPeersDirty(slot)
	}
	s.cache.setTeam(slot, id)
}

func (c *entityCache) setTeam(slot ecs.Slot, id ecs.Ref) {
	old := c.entities[slot].team
	if id == old {
		return
	}
	if old != 0 {
		c.teams[old] = slices.DeleteFunc(c.teams[old], func(member ecs.Slot) bool { return member == slot })
		if len(c.teams[old]) == 0 {
			delete(c.teams, old)
		}
	}
	if id != 0 {
		c.teams[id] = append(c.teams[id], slot)
	}
	c.entities[slot].team, c.changedTeams = id, append(c.changedTeams, old, id)
}

func (s *System) updateCap(slot ecs.Slot) {
	state, set := &s.cache.entities[slot], &s.table.Sets[slot]
	capacity := s.rules.Cap
	if state.team != 0 && len(s.cache.teams[state.team]) < int(state.teamCapacity) {
		capacity = s.rules.CaptainCap
	}
	if capacity < int(set.Cap) || s.rulesChanged {
		s.table.Proposals.ReducedCaps = append(s.table.Proposals.ReducedCaps, slot)
	}
	set.Cap = int16(capacity)
}
