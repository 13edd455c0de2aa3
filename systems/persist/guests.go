package persist

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

const (
	sweepInterval        = 10 * time.Minute
	maxEvictionsPerSweep = 20_000 // guests
)

// A guestSweeper periodically deletes the guests who have been offline for guest_expiry, and
// then those with the least play time until max_guests remain. A background job selects them
// from the store, and evictGuests skips any who have logged in or out since.
type guestSweeper struct {
	pool     *ecs.Pool
	running  bool
	nextTick int64
}

// An evictionCandidate is a guest to delete, with the keys of all their rows.
type evictionCandidate struct {
	id   string
	ref  ecs.Ref
	keys [][]byte
}

func (b *backend) sweepGuests() {
	s, period := &b.sweeper, min(sweepInterval, b.settings.GuestExpiry/10)
	if s.running || b.world.Tick() < s.nextTick || b.Err() != nil {
		return
	}
	s.running, s.nextTick = true, b.world.Tick()+int64(b.world.Ticks(period))
	for _, p := range b.players.online {
		if p.Guest && b.nowMillis()-p.Seen >= period.Milliseconds() { // or after a crash they would seem to have expired
			b.updatePlayTime(p)
		}
	}
	search := &evictionSearch{store: b.store, seenBefore: b.nowMillis() - b.settings.GuestExpiry.Milliseconds(), maxGuests: b.settings.MaxGuests}
	var err error
	// Start cannot fail, since no sweep is running.
	_, _ = s.pool.Start(func(ctx context.Context, _ int) { err = search.run(ctx) }, func() {
		s.running = false
		if problem := errors.Join(err, search.damageErr); problem != nil {
			b.log.Error("the scan for expired guests failed or found a damaged row", "error", problem)
		}
		if err == nil {
			b.evictGuests(search.candidates)
		}
	})
}

func (b *backend) evictGuests(candidates []evictionCandidate) {
	count := 0
	for _, v := range candidates {
		if b.players.isInMemory(v.id) || b.players.loading[v.id] != nil {
			continue
		}
		for _, key := range v.keys {
			b.nextBatch.Delete(key)
		}
		b.players.setLogout(v.id, &pendingLogout{saveNumber: b.saveCount + 1})
		b.recordAvatarDeletion(v.ref)
		count++
	}
	if count > 0 {
		b.log.Info("deleted guests who had expired", "count", count)
	}
	if count > maxEvictionsPerSweep/2 { // there may be more
		b.sweeper.nextTick = b.world.Tick() + int64(b.world.Ticks(b.settings.Interval+b.settings.MaxLag))
	}
}

type evictionSearch struct {
	store      store.Reader
	seenBefore int64
	maxGuests  int

	candidates []evictionCandidate
	damageErr  error // the first damaged player header
}

// getPlayTimeBucket returns the bit length of a guest's play time in seconds, so each bucket is
// twice as wide as the last.
func getPlayTimeBucket(h playerHeader) int {
	return bits.Len64(uint64(h.Played / time.Second.Milliseconds()))
}

func (s *evictionSearch) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var unexpiredCounts [65]int // by play time bucket
	excess := -s.maxGuests
	err := s.selectGuests(ctx, func(h playerHeader) bool {
		if h.Seen >= s.seenBefore {
			unexpiredCounts[getPlayTimeBucket(h)]++
			excess++
		}
		return h.Seen < s.seenBefore
	})
	if excess > 0 && err == nil {
		var quota [len(unexpiredCounts)]int
		for i, count := range unexpiredCounts {
			quota[i] = min(count, excess)
			excess -= quota[i]
		}
		err = s.selectGuests(ctx, func(h playerHeader) bool {
			if h.Seen < s.seenBefore {
				return false
			}
			quota[getPlayTimeBucket(h)]--
			return quota[getPlayTimeBucket(h)] >= 0
		})
	}
	for i := 0; i < len(s.candidates) && err == nil; i++ {
		v := &s.candidates[i]
		err = s.store.Scan(ctx, avatarPrefix.appendEntityPrefix(nil, v.ref), func(key, _ []byte) error {
			v.keys = append(v.keys, bytes.Clone(key))
			return nil
		})
	}
	return err
}

func (s *evictionSearch) selectGuests(ctx context.Context, shouldEvict func(playerHeader) bool) error {
	return s.store.Scan(ctx, []byte(playerPrefix), func(key, value []byte) error {
		var h playerHeader
		if err := decodeJSONRow(key, value, &h); err != nil {
			if s.damageErr == nil {
				s.damageErr = err
			}
		} else if h.Guest && shouldEvict(h) && len(s.candidates) < maxEvictionsPerSweep {
			s.candidates = append(s.candidates, evictionCandidate{string(key[len(playerPrefix):]), h.Ref, [][]byte{bytes.Clone(key)}})
		}
		return nil
	})
}
