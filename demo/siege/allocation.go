package siege

import "slices"

// Seat allocation. A newcomer gets a vacant seat, or else a new one with new armies, so
// players and bots never compete for seats. Temporary lords add a seat only while they hold
// fewer than the initial number, which keeps the bots' workload the same in every run.

func (s *seat) isVacant() bool { return s.claimant == 0 && s.player == 0 }

func (a *alliance) countInitialSeats() int {
	if a.front == 0 {
		return int(a.team.banner.initialSeats)
	}
	return battlefieldLordsPerAlliance
}

func (a *alliance) countSeats(matches func(*seat) bool) (count int) {
	for _, s := range a.seats {
		if matches(s) {
			count++
		}
	}
	return count
}

// countLords includes those who are logged out.
func (a *alliance) countLords() int {
	return a.countSeats(func(s *seat) bool { return !s.isVacant() })
}

// findVacantSeat returns nil if there is none. Where the world predates claims, the initial
// seats go only to temporary lords, whom a returning lord displaces. Those take the highest
// index, since the returning lords have the lowest.
func (a *alliance) findVacantSeat(temporary bool) *seat {
	candidates := slices.All(a.seats)
	if temporary {
		candidates = slices.Backward(a.seats)
	}
	for index, s := range candidates {
		mayHaveOwner := a.team.banner.predatesClaims && index < a.countInitialSeats()
		if s.isVacant() && (temporary || !mayHaveOwner) {
			return s
		}
	}
	return nil
}

// countExtraSeats returns how many seats an alliance has added, on all fronts.
func (r *seatRegistry) countExtraSeats(allianceNumber uint8) (count int) {
	for _, sides := range r.fronts {
		side := &sides[allianceNumber-1]
		count += max(0, len(side.seats)-side.countInitialSeats())
	}
	return count
}

func (a *Alliances) hasRoom(side *alliance, temporary bool) bool {
	if side.findVacantSeat(temporary) != nil {
		return true
	}
	isTemporary := func(s *seat) bool { return s.lord != nil && s.lord.temporary }
	if temporary && side.countSeats(isTemporary) >= side.countInitialSeats() {
		return false
	}
	return a.countExtraSeats(side.number) < a.ExtraLords
}

// allocateSeat returns a vacant seat, which may be new. hasRoom must be true.
func (a *Alliances) allocateSeat(side *alliance, temporary bool) *seat {
	if s := side.findVacantSeat(temporary); s != nil {
		return s
	}
	seatCount := len(side.seats)
	a.world.OnRollback(func() { side.seats = side.seats[:seatCount] })
	s := side.ensureSeat(int32(seatCount))
	for number := range uint8(len(s.armies)) {
		s.spawnArmy(a.world, number, fullTroops)
	}
	if a.onSeatAdded != nil {
		a.onSeatAdded(s)
	}
	return s
}
