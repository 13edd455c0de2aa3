package persist

import (
	"context"
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs"
)

// maxLookupsPerJob bounds the callbacks that one tick runs, and the work that a retry repeats.
const maxLookupsPerJob = 1024

// lookupQueue holds the calls of FindDeleted until the store has answered them.
type lookupQueue struct {
	pool      *ecs.Pool // separate from the players' pool, so that lookups delay no login
	waiting   []lookup
	isRunning bool
	retryTick int64
	// unsavedDeletions has the deleted avatars that the store may still hold, each with the
	// number of the save that removes it.
	unsavedDeletions map[ecs.Ref]int64
}

type lookup struct {
	avatars []ecs.Ref
	done    func(deleted []ecs.Ref)
}

// FindDeleted implements components.PersistenceBackend.
func (b *backend) FindDeleted(absent []ecs.Ref, done func([]ecs.Ref)) {
	b.lookups.waiting = append(b.lookups.waiting, lookup{absent, done})
}

func (b *backend) recordAvatarDeletion(avatar ecs.Ref) {
	b.lookups.unsavedDeletions[avatar] = b.saveCount + 1
}

func (b *backend) dropSavedDeletions() {
	maps.DeleteFunc(b.lookups.unsavedDeletions, func(_ ecs.Ref, save int64) bool { return save <= b.players.durableSaveCount })
}

// advanceLookups starts a job for the oldest lookups, which stay queued until it succeeds.
func (b *backend) advanceLookups() {
	q := &b.lookups
	if len(q.waiting) == 0 || q.isRunning || b.world.Tick() < q.retryTick {
		return
	}
	lookups := q.waiting[:min(len(q.waiting), maxLookupsPerJob)]
	isDeleted := map[ecs.Ref]bool{}
	var toRead []ecs.Ref // the avatars for which the store is up to date
	for _, l := range lookups {
		for _, avatar := range l.avatars {
			if _, isSeen := isDeleted[avatar]; isSeen {
				continue
			}
			isDeleted[avatar] = q.unsavedDeletions[avatar] != 0
			if !isDeleted[avatar] && !b.world.Alive(avatar) && !b.players.unloadedAvatars[avatar] && b.leases.byUnit[avatar] == nil {
				toRead = append(toRead, avatar)
			}
		}
	}

	var err error
	q.isRunning = true
	// Start cannot fail, since no job is running.
	_, _ = q.pool.Start(func(ctx context.Context, _ int) {
		for i := 0; i < len(toRead) && err == nil; i++ {
			isDeleted[toRead[i]], err = b.isRecordMissing(ctx, toRead[i])
		}
	}, func() {
		q.isRunning = false
		if err != nil {
			q.retryTick = b.world.Tick() + int64(b.world.Ticks(retryInterval))
			return
		}
		answered := slices.Clone(lookups)
		q.waiting = slices.Delete(q.waiting, 0, len(answered))
		for _, l := range answered {
			deleted := slices.DeleteFunc(l.avatars, func(avatar ecs.Ref) bool { return !isDeleted[avatar] })
			l.done(deleted)
		}
	})
}

func (b *backend) isRecordMissing(ctx context.Context, avatar ecs.Ref) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	record, err := readValue(ctx, b.store, string(avatarPrefix.appendRowKey(nil, avatar, 0)))
	return record == nil, err
}
