package components

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Saves is the resource through which the server and gameplay reach the store.
// All of it also works in a world that has none.
type Saves struct {
	world     *ecs.World
	backend   PersistenceBackend
	identity  WorldIdentity // used unless backend is a Starter
	unloading map[ecs.Ref]bool
	done      map[string]bool // the names that Once has been given in this run
	onceDepth int             // how many calls of Once are running
}

// Unsaved excludes an entity from the store, such as a projectile, or scenery that Setup
// spawns again in every run.
type Unsaved struct{}

// RefGap is how many refs each save reserves past the last one in use. A restart after a
// crash skips them.
const RefGap = 1 << 24

// A PersistenceBackend implements [Saves], whose methods of the same names specify these.
// Games need it only to replace the persist system.
type PersistenceBackend interface {
	LoadPlayer(id string, done func(avatar ecs.Ref, err error))
	BindPlayer(id string, guest bool, avatar ecs.Ref)
	// UnloadPlayer and Lend keep the record of an entity that is about to be destroyed.
	// Its removal hooks have run.
	UnloadPlayer(avatar ecs.Ref)
	Lend(unit ecs.Ref)
	FindDeleted(absent []ecs.Ref, done func(deleted []ecs.Ref))
	UpdateCheckpoint(unit ecs.Ref, components []attr.Value)
	CompleteTransfer(unit ecs.Ref)
	DeleteCheckpoint(unit ecs.Ref)
	Commit(done func())
	Once(name string, do func())
	Err() error
	Secret(name string) ([]byte, error)
	Close() error
}

// A Starter is a PersistenceBackend that separates loading from its first write, and stores
// the world's identity. The methods of [Saves] with the same names specify these.
type Starter interface {
	Identity() WorldIdentity
	DeferStart()
	Start() error
}

// A WorldIdentity distinguishes worlds, and the runs of one world.
type WorldIdentity struct {
	// ID is random. It is kept in the store and its backups.
	ID string `json:"id"`
	// Epoch is higher at every start, and below 2^53.
	Epoch uint64 `json:"epoch"`
}

// Next returns the identity of the run after i, or of a new world if i is zero. The epoch
// is at least the Unix time in microseconds, so that it also exceeds the epochs of
// runs that a restored backup or a copied store has no record of.
func (i WorldIdentity) Next() WorldIdentity {
	if i.ID == "" {
		i.ID = rand.Text()
	}
	i.Epoch = max(i.Epoch+1, uint64(max(0, time.Now().UnixMicro())))
	return i
}

// Init is called by World.Resource.
func (s *Saves) Init(w *ecs.World) {
	s.world, s.backend = w, &noStore{w, map[string][]byte{}}
	s.unloading, s.done = map[ecs.Ref]bool{}, map[string]bool{}
	s.identity = WorldIdentity{}.Next()
}

// Identity returns the world's ID and this run's epoch, which are durable once Start has
// returned. With no store, each world has a new ID. Any goroutine may call it.
func (s *Saves) Identity() WorldIdentity {
	if starter, ok := s.backend.(Starter); ok {
		return starter.Identity()
	}
	return s.identity
}

// Start makes this run's first write to the store, and waits for it. The first tick and
// Close call it, unless DeferStart has been called. Later calls do nothing.
func (s *Saves) Start() error {
	if starter, ok := s.backend.(Starter); ok {
		return starter.Start()
	}
	return nil
}

// DeferStart prevents every write until Start is called, also in ticks and in Close. The
// server uses it so that a failed start-up leaves the store unchanged.
func (s *Saves) DeferStart() {
	if starter, ok := s.backend.(Starter); ok {
		starter.DeferStart()
	}
}

// Use sets the backend. The persist system calls it, or a game's replacement for that
// system.
func (s *Saves) Use(backend PersistenceBackend) { s.backend = backend }

// Commit calls done, on the world's goroutine, once everything up to the end of this tick is
// durable. With no store that is in the next tick. Do not call it while Err is not nil, or
// the callbacks accumulate.
func (s *Saves) Commit(done func()) {
	engine := s.world.Engine()
	run := engine.CallbackRunner("a Commit callback")
	engine.AfterCommit(func() { s.backend.Commit(func() { run(done) }) })
}

// Once runs do unless it has run under this name in this world, in this run or an
// earlier one. What Setup spawns belongs in it, since that comes back from the store:
//
//	saves.Once("forest", func() { w.Spawn(components.At(p), new(Tree)) })
func (s *Saves) Once(name string, do func()) {
	if !s.done[name] {
		s.done[name] = true
		s.world.OnRollback(func() { delete(s.done, name) })
		s.onceDepth++
		defer func() { s.onceDepth-- }()
		s.world.Engine().WithRunRand(func() { s.backend.Once(name, do) })
	}
}

// Err is not nil while the store is failing or far behind. Any goroutine may call it.
func (s *Saves) Err() error { return s.backend.Err() }

// LoadPlayer reads a player's record in the background, and calls done on the world's
// goroutine. avatar is 0 for a new player. Otherwise it is back in the world under its old
// ref, with its saved components. If err is not nil, reject the login.
func (s *Saves) LoadPlayer(id string, done func(avatar ecs.Ref, err error)) {
	s.backend.LoadPlayer(id, done)
}

// BindPlayer is called at each login. From then on the entity is that player's,
// and is loaded by LoadPlayer and not at start-up.
func (s *Saves) BindPlayer(id string, guest bool, avatar ecs.Ref) {
	s.world.Engine().AfterCommit(func() { s.backend.BindPlayer(id, guest, avatar) })
}

// UnloadPlayer takes an avatar out of the world, and keeps its record. Destroying
// one in any other way deletes its record.
func (s *Saves) UnloadPlayer(avatar ecs.Ref) { s.unload(avatar, s.backend.UnloadPlayer) }

// FindDeleted looks up avatars in the background, and calls done on the world's goroutine
// with those that are permanently deleted, such as expired guests. While the store is
// failing it waits. Do not call it while Err is not nil, or the callbacks accumulate.
func (s *Saves) FindDeleted(avatars []ecs.Ref, done func(deleted []ecs.Ref)) {
	engine, absent := s.world.Engine(), slices.DeleteFunc(slices.Clone(avatars), s.world.Alive)
	run := engine.CallbackRunner("a FindDeleted callback")
	engine.AfterCommit(func() {
		s.backend.FindDeleted(absent, func(deleted []ecs.Ref) { run(func() { done(deleted) }) })
	})
}

// Lend removes a unit that is migrating to an instance, and keeps its record as a
// checkpoint, from which a restart restores it. The instances system calls Lend,
// UpdateCheckpoint, CompleteTransfer and DeleteCheckpoint.
func (s *Saves) Lend(unit ecs.Ref) { s.unload(unit, s.backend.Lend) }

// UpdateCheckpoint replaces the record of a unit that is still in an instance.
func (s *Saves) UpdateCheckpoint(unit ecs.Ref, components []attr.Value) {
	s.backend.UpdateCheckpoint(unit, components)
}

// CompleteTransfer attaches a lent unit's record to the entity that has just returned.
func (s *Saves) CompleteTransfer(unit ecs.Ref) { s.backend.CompleteTransfer(unit) }

// DeleteCheckpoint deletes a lent unit's record.
func (s *Saves) DeleteCheckpoint(unit ecs.Ref) { s.backend.DeleteCheckpoint(unit) }

func (s *Saves) unload(ref ecs.Ref, keepRecord func(ecs.Ref)) {
	if s.unloading[ref] || !s.world.Alive(ref) {
		return
	}
	s.unloading[ref] = true
	defer delete(s.unloading, ref)
	s.world.Engine().Unload[Player](ref, func() { keepRecord(ref) })
}

// Unloading reports, in a removal hook, whether ref is being unloaded rather than deleted:
// its player is logging out, or it is migrating to another world. It may return.
func (s *Saves) Unloading(ref ecs.Ref) bool { return s.unloading[ref] }

// Secret returns 32 random bytes that are made once for each name, and kept in the
// store. It may wait for the store, so call it before the first tick.
func (s *Saves) Secret(name string) ([]byte, error) { return s.backend.Secret(name) }

// Close saves everything, and closes the store. The server calls it when it stops.
func (s *Saves) Close() error { return s.backend.Close() }

// NewSecret returns a new random value for [PersistenceBackend.Secret].
func NewSecret() []byte {
	secret := make([]byte, 32)
	rand.Read(secret)
	return secret
}

// noStore is the PersistenceBackend of a world that saves nothing.
type noStore struct {
	world   *ecs.World
	secrets map[string][]byte
}

func (*noStore) LoadPlayer(_ string, done func(ecs.Ref, error)) { done(0, nil) }
func (*noStore) BindPlayer(string, bool, ecs.Ref)               {}
func (*noStore) UnloadPlayer(ecs.Ref)                           {}
func (*noStore) Lend(ecs.Ref)                                   {}
func (*noStore) UpdateCheckpoint(ecs.Ref, []attr.Value)         {}
func (*noStore) CompleteTransfer(ecs.Ref)                       {}
func (*noStore) DeleteCheckpoint(ecs.Ref)                       {}
func (n *noStore) Commit(done func())                           { n.world.After(0, done) }
func (*noStore) Once(_ string, do func())                       { do() }
func (*noStore) Err() error                                     { return nil }
func (*noStore) Close() error                                   { return nil }

func (n *noStore) FindDeleted(absent []ecs.Ref, done func([]ecs.Ref)) {
	n.world.After(0, func() { done(absent) })
}

func (n *noStore) Secret(name string) ([]byte, error) {
	if n.secrets[name] == nil {
		n.secrets[name] = NewSecret()
	}
	return n.secrets[name], nil
}
