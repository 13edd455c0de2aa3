package persist

import (
	"context"
	"errors"
	"fmt"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

const (
	maxIDLength = 1024 // PostgreSQL indexes keys of up to about 2,700 bytes
	// maxLogoutBacklog is the size in bytes of the unsaved logouts above which logins are
	// rejected. It bounds the memory that repeated logins and logouts use during a store outage.
	maxLogoutBacklog = 64 << 20
	logoutOverhead   = 256
)

// A playerTable holds the players whose state in memory may be newer than the store's. A login
// looks in online, then in logouts, and only then reads the store, so it never loads an outdated
// avatar. Concurrent logins with one id share one read, through loading.
type playerTable struct {
	online           map[string]*player
	bySlot           map[ecs.Slot]*player
	logouts          map[string]*pendingLogout
	unloadedAvatars  map[ecs.Ref]bool // the avatars in logouts that are not deleted
	loading          map[string][]func(ecs.Ref, error)
	pool             *ecs.Pool
	backlogSize      int   // the size of logouts, in bytes
	durableSaveCount int64 // the number of saves that are durable
}

type player struct {
	playerHeader
	id            string
	isHeaderDirty bool // the header has changed since it was last saved
	keepsRecord   bool // destroying the avatar is a logout, not a deletion
}

// A pendingLogout is the logout or deletion of a player that is not yet durable.
type pendingLogout struct {
	*player
	record     recordState
	snapshot   []byte // nil if the player is deleted
	saveNumber int64  // the save that includes it, counting from 1
}

func newPlayerTable(w *ecs.World) playerTable {
	const workers, queueCapacity = 4, 1 << 16
	return playerTable{
		online: map[string]*player{}, bySlot: map[ecs.Slot]*player{}, logouts: map[string]*pendingLogout{},
		unloadedAvatars: map[ecs.Ref]bool{}, loading: map[string][]func(ecs.Ref, error){}, pool: w.Engine().NewPool(workers, queueCapacity),
	}
}

func (p *playerTable) isInMemory(id string) bool { return p.online[id] != nil || p.logouts[id] != nil }

// setLogout replaces the pending logout of id, or removes it if logout is nil.
func (p *playerTable) setLogout(id string, logout *pendingLogout) {
	if old := p.logouts[id]; old != nil {
		p.backlogSize -= logoutOverhead + len(old.snapshot)
		delete(p.logouts, id)
		if old.snapshot != nil {
			delete(p.unloadedAvatars, old.Ref)
		}
	}
	if logout != nil {
		p.logouts[id], p.backlogSize = logout, p.backlogSize+logoutOverhead+len(logout.snapshot)
		if logout.snapshot != nil {
			p.unloadedAvatars[logout.Ref] = true
		}
	}
}

// LoadPlayer implements components.PersistenceBackend.
func (b *backend) LoadPlayer(id string, done func(ecs.Ref, error)) {
	switch ps := &b.players; {
	case ps.loading[id] != nil:
		ps.loading[id] = append(ps.loading[id], done)
	case ps.online[id] != nil:
		done(ps.online[id].Ref, nil)
	case ps.logouts[id] != nil:
		done(b.cancelLogout(ps.logouts[id]))
	case len(id) > maxIDLength:
		done(0, fmt.Errorf("a player's id may have at most %d bytes", maxIDLength))
	case ps.backlogSize > maxLogoutBacklog:
		done(0, errors.New("the store is too far behind to take more players"))
	default:
		b.fetchPlayer(id, done)
	}
}

// fetchPlayer reads a player in a background job. Logins with the same id that arrive meanwhile
// are retried when it completes.
func (b *backend) fetchPlayer(id string, done func(ecs.Ref, error)) {
	var (
		ps  = &b.players
		h   playerHeader
		e   *loadedEntity
		err error
	)
	read := func(ctx context.Context, _ int) {
		if failure := b.lastError.Load(); failure != nil { // fail fast, or each queued read would wait for storeTimeout
			err = *failure
			return
		}
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		h, e, err = readPlayer(ctx, b.store, id)
	}
	complete := func() {
		others := ps.loading[id]
		delete(ps.loading, id)
		switch {
		case ps.isInMemory(id):
			b.LoadPlayer(id, done)
		case err != nil || e == nil:
			done(0, err)
		default:
			done(b.spawnAvatar(&player{playerHeader: h, id: id}, e))
		}
		for _, other := range others {
			b.LoadPlayer(id, other)
		}
	}
	if _, busy := ps.pool.Start(read, complete); busy != nil {
		done(0, busy)
		return
	}
	ps.loading[id] = []func(ecs.Ref, error){}
}

// cancelLogout respawns an avatar from its pending logout, which the store may not have yet.
func (b *backend) cancelLogout(logout *pendingLogout) (ecs.Ref, error) {
	if logout.snapshot == nil {
		return 0, nil
	}
	e := &loadedEntity{ref: logout.Ref, record: logout.record}
	if err := e.Load(logout.snapshot); err != nil {
		return 0, newDamageError(avatarPrefix.appendRowKey(nil, logout.Ref, 0), err)
	}
	return b.spawnAvatar(logout.player, e)
}

// spawnAvatar adds a loaded avatar to the world, which runs the game's OnAdd hooks. The stored
// record is kept even if a hook panics or destroys the avatar.
func (b *backend) spawnAvatar(p *player, e *loadedEntity) (avatar ecs.Ref, err error) {
	p.keepsRecord = true
	panicCount := b.world.Engine().Panics()
	err = b.spawnLoaded(e, p)
	switch {
	case err != nil:
		return 0, newDamageError(avatarPrefix.appendRowKey(nil, e.ref, 0), err)
	case b.world.Engine().Panics() > panicCount || !b.world.Alive(e.ref):
		b.world.Resource[components.Saves]().UnloadPlayer(e.ref)
		return 0, fmt.Errorf("a hook panicked on, or destroyed, avatar %d as it was loaded", e.ref)
	}
	p.keepsRecord = false
	return e.ref, nil
}

func (b *backend) registerPlayer(p *player, slot ecs.Slot) {
	p.Seen, p.isHeaderDirty = b.nowMillis(), true
	b.players.online[p.id], b.players.bySlot[slot] = p, p
	b.players.setLogout(p.id, nil)
	b.records.At(slot).isAvatar = true
	b.tracker.Touch(slot)
}

// BindPlayer implements components.PersistenceBackend.
func (b *backend) BindPlayer(id string, guest bool, avatar ecs.Ref) {
	slot, p := b.world.Slot(avatar), b.players.online[id]
	switch {
	case slot == 0:
		return
	case len(id) > maxIDLength:
		panic(fmt.Errorf("persist: a player's id may have at most %d bytes", maxIDLength))
	case p != b.players.bySlot[slot]:
		panic(fmt.Errorf("persist: player %q has another avatar, or avatar %d another player", id, avatar))
	case p == nil:
		b.deleteEntity(slot) // its rows under worldPrefix
		p = &player{Ref: avatar, id: id}
		b.registerPlayer(p, slot)
	}
	p.Guest = guest
	b.updatePlayTime(p)
}

// updatePlayTime updates Seen and Played of an online player.
func (b *backend) updatePlayTime(p *player) {
	p.Played, p.Seen, p.isHeaderDirty = p.Played+b.nowMillis()-p.Seen, b.nowMillis(), true
	b.tracker.Touch(b.world.Slot(p.Ref))
}

func (b *backend) saveHeader(p *player) {
	if p.isHeaderDirty {
		p.isHeaderDirty = false
		putJSON(&b.nextBatch, playerPrefix+p.id, p.playerHeader)
	}
}

// UnloadPlayer implements components.PersistenceBackend.
func (b *backend) UnloadPlayer(avatar ecs.Ref) {
	if p := b.players.bySlot[b.world.Slot(avatar)]; p != nil {
		p.keepsRecord = true
	}
}

// recordLogout turns a destroyed avatar into a pendingLogout. It runs after the removal hooks,
// so that whatever they transfer between the avatar and the world is saved on both sides.
func (b *backend) recordLogout(slot ecs.Slot) {
	p := b.players.bySlot[slot]
	logout := &pendingLogout{player: p, saveNumber: b.saveCount + 1}
	if p.keepsRecord && b.isSaved(slot) {
		b.updatePlayTime(p)
		logout.snapshot, logout.record = b.encodeStopped(slot), b.records[slot]
		logout.record.needsSnapshot = true
	} else {
		b.deleteEntity(slot)
		b.recordAvatarDeletion(p.Ref)
	}
	delete(b.players.online, p.id)
	delete(b.players.bySlot, slot)
	b.players.setLogout(p.id, logout)
}

func (b *backend) saveLogouts() {
	for _, logout := range b.players.logouts {
		if logout.saveNumber > b.saveCount && logout.snapshot != nil {
			b.saveHeader(logout.player)
			b.putSnapshot(logout.Ref, &logout.record, logout.snapshot)
		}
	}
}

// dropSavedLogouts removes the logouts that are durable. It does nothing during a guest sweep,
// which may have read the older headers that those logouts replace.
func (b *backend) dropSavedLogouts() {
	if b.sweeper.running {
		return
	}
	for id, logout := range b.players.logouts {
		if logout.saveNumber <= b.players.durableSaveCount {
			b.players.setLogout(id, nil)
		}
	}
}
