package siege

import (
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// A Claim reserves a seat for a player. It is saved on the alliance's Banner, since a
// player's own components are not loaded while they are logged out.
type Claim struct {
	attr.Node
	front     uint8 `attr:"1"`
	seatIndex int32 `attr:"2"`
}

// registerBanner restores the claims of a banner that was loaded.
func (r *seatRegistry) registerBanner(ref ecs.Ref, banner *Banner) {
	r.teams[banner.alliance-1] = team{ref, banner}
	for player, claim := range banner.claims.All() {
		r.getClaimedSeat(banner, claim).claimant = player
	}
}

func (r *seatRegistry) getClaimedSeat(banner *Banner, claim *Claim) *seat {
	return r.front(claim.front)[banner.alliance-1].ensureSeat(claim.seatIndex)
}

func (s *seat) addClaim(player ecs.Ref) {
	if s.claimant != player {
		s.claimant = player
		s.alliance.team.banner.claims.Set(player, &Claim{front: s.alliance.front, seatIndex: s.index})
	}
}

func (r *seatRegistry) releaseClaims(players ...ecs.Ref) {
	for _, team := range r.teams {
		for _, player := range players {
			if claim, claimed := team.banner.claims.Get(player); claimed {
				s := r.getClaimedSeat(team.banner, claim)
				s.restoreOnRollback(r.world)
				s.claimant = 0
				team.banner.claims.Delete(player)
			}
		}
	}
}

// releaseClaimsOfDeletedPlayers frees the seats of players who will never log in again:
// destroyed avatars, expired guests, and with no store everyone who logs out.
func (r *seatRegistry) releaseClaimsOfDeletedPlayers() {
	const sweepInterval = 10 * time.Minute
	w := r.world
	saves := w.Resource[components.Saves]()
	releaseIfDeleted := func(players ...ecs.Ref) {
		saves.FindDeleted(players, func(deleted []ecs.Ref) { r.releaseClaims(deleted...) })
	}
	sweepClaims := func() {
		var claimants []ecs.Ref
		for _, team := range r.teams {
			for player := range team.banner.claims.All() {
				claimants = append(claimants, player)
			}
		}
		if len(claimants) > 0 {
			releaseIfDeleted(claimants...)
		}
	}
	w.After(0, sweepClaims)
	w.Every(sweepInterval, sweepClaims)
	w.OnRemove(func(player ecs.Ref, lord *Lord) {
		if !saves.Unloading(player) {
			r.releaseClaims(player)
		} else if !lord.temporary {
			w.After(0, func() { releaseIfDeleted(player) }) // the avatar is alive until this hook returns
		}
	})
}
