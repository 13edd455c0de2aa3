package camera

// A refreshScheduler decides in which tick each camera is refreshed: at the next advance after
// scheduleNow, and otherwise within one interval of its last refresh. It balances the load by
// moving a refresh earlier when a tick already has about 9/8 of the average.
type refreshScheduler struct {
	tick    int64
	entries []scheduleEntry // by camera index
	load    []int           // ring buffer of the number of refreshes due in each coming tick
}

type scheduleEntry struct {
	next, last int64
	immediate  bool
}

func newRefreshScheduler(interval int) refreshScheduler {
	return refreshScheduler{load: make([]int, interval)}
}

func (s *refreshScheduler) loadAt(tick int64) *int { return &s.load[tick%int64(len(s.load))] }

func (s *refreshScheduler) add() {
	s.entries = append(s.entries, scheduleEntry{next: s.tick, immediate: true})
	*s.loadAt(s.tick)++
}

// remove deletes the entry at index by moving the last entry there, as removeCamera does.
func (s *refreshScheduler) remove(index int) {
	last := len(s.entries) - 1
	*s.loadAt(s.entries[index].next)--
	s.entries[index], s.entries = s.entries[last], s.entries[:last]
}

func (s *refreshScheduler) scheduleNow(index int) { s.entries[index].immediate = true }

func (s *refreshScheduler) isDue(index int) bool { return s.entries[index].last == s.tick }

// advance marks the cameras that are due in tick, and schedules the next refresh of each.
func (s *refreshScheduler) advance(tick int64) {
	s.tick = tick
	for i := range s.entries {
		if e := &s.entries[i]; e.immediate || e.next <= tick {
			*s.loadAt(e.next)--
			*e = scheduleEntry{last: tick}
		}
	}
	interval := len(s.load)
	maxLoad, delay := len(s.entries)/interval*9/8+1, int64(interval)
	for i := range s.entries {
		if e := &s.entries[i]; e.last == tick {
			for delay > 1 && *s.loadAt(tick + delay) >= maxLoad {
				delay--
			}
			e.next = tick + delay
			*s.loadAt(e.next)++
		}
	}
}
