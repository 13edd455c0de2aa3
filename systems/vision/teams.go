package vision

import (
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// maxSmallTeamSize is the size up to which a team's members list each other in forcedPeers. A
// larger team may have thousands of members across the map, so its members find nearby teammates
// with a spatial query instead.
const maxSmallTeamSize = 64

func (c *entityCache) isLargeTeam(team ecs.Ref) bool { return len(c.teams[team]) > maxSmallTeamSize }

// markTeamDirty marks the avatars that are affected by a change in team's membership.
func (s *System) markTeamDirty(team ecs.Ref) {
	c := &s.cache
	isLarge := c.isLargeTeam(team)
	for _, member := range c.teams[team] {
		// Members of a large team do not list each other, so only the captain is affected: its cap
		// depends on the member count.
		if state := &c.entities[member]; s.avatars.Has(member) && (!isLarge || !state.inLargeTeam || state.teamCapacity > 0) {
			c.markDirty(member)
		}
	}
}

// markForcedPeersDirty marks each entity that has a forced link to slot, so that the link is
// re-evaluated.
func (s *System) markForcedPeersDirty(slot ecs.Slot) {
	for _, link := range s.table.ViewerLinks(slot) {
		if link.Is(links.ForcedByPeer) {
			s.cache.markDirty(link.Peer())
		}
	}
}

// proposeTeammateLinks is checkForcedLinks for the teammates of a member of a large team. It scans
// either the nearby regions or the team's member list, whichever is shorter.
func (s *System) proposeTeammateLinks(slot ecs.Slot) {
	entities, all, origin := s.cache.entities, s.table.Sets[slot].Links, s.grid.Point(slot)
	team := entities[slot].team
	propose := func(peer ecs.Slot, maxDistanceSq int64) {
		if entities.Get(peer).team == team && origin.DistanceSquared(s.grid.Point(peer)) <= maxDistanceSq {
			s.table.Proposals.ForcedAdditions = append(s.table.Proposals.ForcedAdditions, links.Pair{From: slot, To: peer})
		}
	}
	s.linked.Reset(s.world.Slots())
	s.linked.Add(slot)
	s.linked.AddPeers(all)
	for _, link := range all {
		if !link.Is(links.Forced) {
			propose(link.Peer(), s.leaveDistanceSq)
		}
	}
	s.regions = s.grid.Regions(s.regions[:0], space.Circle{Center: origin, Radius: s.Radius})
	nearbyCount := 0
	for _, members := range s.regions {
		nearbyCount += len(members)
	}
	if teammates := s.cache.teams[team]; len(teammates) < nearbyCount {
		s.regions = append(s.regions[:0], teammates)
	}
	for _, candidates := range s.regions {
		for _, peer := range candidates {
			if !s.linked.Has(peer) && s.grid.Has(peer) {
				propose(peer, s.enterDistanceSq)
			}
		}
	}
}
