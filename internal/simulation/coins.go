package simulation

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// balances maps each pawn to its coins.
type balances map[ecs.Ref]int32

func (b balances) total() (total int) {
	for _, coins := range b {
		total += int(coins)
	}
	return total
}

// A balanceHistory holds the balances at the end of each tick since the server started. The
// first snapshot is what the store held at the start.
type balanceHistory struct {
	snapshots    []balances
	savedIndex   int // the index of the last snapshot that the store was found to equal
	healthyTicks int // consecutive ticks without a store fault
}

func (l *balanceHistory) last() balances { return l.snapshots[len(l.snapshots)-1] }

func (l *balanceHistory) isSaved(index int) bool {
	return index <= l.savedIndex || maps.Equal(l.snapshots[index], l.snapshots[l.savedIndex])
}

// checkCoins appends a snapshot of the balances, whose total must equal coinSupply.
func (s *simulation) checkCoins() {
	w, snapshot := s.server.World, maps.Clone(s.game.offlineBalances)
	for ref, pawn := range w.Each[Pawn]() {
		snapshot[ref] = pawn.coins
	}
	if total := snapshot.total(); total != coinSupply {
		s.Fatalf("tick %d: there are %d coins, and were %d; %s", w.Tick(), total, coinSupply, describeChanges(s.history.last(), snapshot))
	}
	s.history.snapshots = append(s.history.snapshots, snapshot)
	fmt.Fprint(s.digest, snapshot[treasury], len(snapshot))
}

// checkRestored resets the history, and checks that a new server has loaded exactly what the
// store holds.
func (s *simulation) checkRestored() {
	stored := s.readStoredBalances(worldPrefix, avatarPrefix)
	s.history = balanceHistory{snapshots: []balances{stored}}
	s.checkCoins()
	if len(stored) > 0 && !s.history.isSaved(1) {
		s.Fatalf("the server did not load what was saved: %s", describeChanges(stored, s.history.last()))
	}
}

// checkStore checks that the store equals the end of some tick. While the store is healthy,
// that tick must be at most a second old.
func (s *simulation) checkStore() {
	w, l, d := s.server.World, &s.history, s.disk
	s.counters.add("saves", d.AppliedWrites)
	s.counters.add("store errors", d.FailedWrites)
	if d.AppliedWrites > 0 {
		stored, index := s.readStoredBalances(worldPrefix, avatarPrefix), len(l.snapshots)-1
		for ; !maps.Equal(stored, l.snapshots[index]); index-- {
			if index == l.savedIndex {
				s.Fatalf("tick %d: the store holds %d coins, in a state that no tick has ended in since the last save; %s", w.Tick(), stored.total(), describeChanges(stored, l.last()))
			}
		}
		l.savedIndex = index
	}
	d.AppliedWrites, d.FailedWrites = 0, 0
	l.healthyTicks++
	if d.Down || d.DropAcks {
		l.healthyTicks = 0
	}
	if second := w.TickRate(); l.healthyTicks > second && !l.isSaved(len(l.snapshots)-1-second) {
		s.Fatalf("tick %d: the store works, but a crash would lose more than a second", w.Tick())
	}
}

func (s *simulation) checkDurable(index int) {
	s.counters.increment("confirmed payments")
	if !s.history.isSaved(index) {
		s.Fatalf("tick %d: a payment was confirmed before it was saved", s.server.World.Tick())
	}
}

// The key prefixes of stored entities. docs/saving.md has the format.
const worldPrefix, avatarPrefix = "e", "a"

// readStoredBalances decodes the store's rows directly, so that the check does not depend on
// the server's loading code.
func (s *simulation) readStoredBalances(prefixes ...string) balances {
	stored := balances{}
	for _, prefix := range prefixes {
		var record attr.Record
		for _, key := range s.disk.Keys(prefix) {
			ref, row, value := ecs.Ref(binary.BigEndian.Uint64([]byte(key[1:]))), binary.BigEndian.Uint32([]byte(key[9:])), s.disk.Rows[key]
			if _, again := stored[ref]; row == 0 && again {
				s.Fatalf("%d is stored twice", ref)
			} else if row == 0 {
				record = attr.Record{}
			}
			s.must(record.Load([]byte(value[:len(value)-crc32.Size])))
			for _, component := range record.Components {
				if pawn, ok := component.(*Pawn); ok {
					stored[ref] = pawn.coins
				}
			}
		}
	}
	return stored
}

func describeChanges(before, after balances) string {
	either := maps.Clone(before)
	maps.Copy(either, after)
	text := "the changes are:"
	for _, ref := range slices.Sorted(maps.Keys(either)) {
		old, had := before[ref]
		switch now, has := after[ref]; {
		case !had:
			text += fmt.Sprintf(" %d came with %d;", ref, now)
		case !has:
			text += fmt.Sprintf(" %d went with %d;", ref, old)
		case old != now:
			text += fmt.Sprintf(" %d from %d to %d;", ref, old, now)
		}
	}
	return text[:len(text)-1]
}
