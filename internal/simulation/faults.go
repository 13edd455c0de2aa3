package simulation

import (
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
	"github.com/throng-go/throng/throngtest"
)

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// injectRandomEvents applies the faults, world changes and player input between two ticks.
func (s *simulation) injectRandomEvents() {
	switch {
	case s.oneIn(90):
		s.tracef("crash")
		s.counters.increment("crashes")
		s.start()
	case s.oneIn(200):
		s.tracef("an Update panics")
		s.panicInUpdate()
		s.start()
	case s.oneIn(150):
		s.tracef("restart")
		s.counters.increment("restarts")
		s.stop()
		s.start()
	}
	s.injectStoreFault()
	s.changeConfig()
	s.changeWorld()
	for _, p := range s.players {
		s.stepPlayer(p)
	}
}

// start runs a new server on the store's contents. The previous server is abandoned, as in a
// crash.
func (s *simulation) start() {
	for _, p := range s.players {
		if p.client != nil {
			s.forgetClient(p)
		}
	}
	s.restoreStore()
	persistSystem := persist.New()
	persistSystem.Open = func() (store.Store, error) {
		if s.wrapStore != nil {
			return s.wrapStore(s.disk), nil
		}
		return s.disk, nil
	}
	log := io.Writer(&s.log)
	if s.trace != nil {
		log = io.MultiWriter(log, s.trace)
	}
	s.game = &game{counters: &s.counters, issuedRefs: &s.issuedRefs, offlineBalances: s.readStoredBalances(avatarPrefix), lent: map[ecs.Ref]bool{}}
	s.instances = nil
	options := []throng.Option{
		s.game.options(), throng.Use("persist", persistSystem), throng.Set(formatOverrides(s.settings)...),
		throng.Logger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))),
	}
	if s.injectFault != nil {
		options = append(options, s.injectFault(s))
	}
	s.server = throngtest.NewServer(s, options...)
	s.checkRestored()
	s.checkPawns()
}

// stop shuts the server down gracefully, and checks that the last tick was saved.
func (s *simulation) stop() {
	s.restoreStore()
	s.game.isStopping.Store(true)
	s.server.Stop()
	s.checkPanics()
	s.checkCoins()
	s.checkStore()
	if !s.history.isSaved(len(s.history.snapshots) - 1) {
		s.Fatalf("the server stopped without saving its last tick")
	}
}

func (s *simulation) injectStoreFault() {
	switch d := s.disk; {
	case (d.Down || d.DropAcks) && s.oneIn(6):
		s.tracef("the store recovers")
		s.restoreStore()
	case s.oneIn(40):
		d.Down = s.oneIn(2)
		d.DropAcks = !d.Down
		s.tracef("the store fails; writes are still applied: %t", d.DropAcks)
	}
}

func (s *simulation) restoreStore() { s.disk.Down, s.disk.DropAcks = false, false }

func (s *simulation) changeWorld() {
	const maxInstances, targetPawnCount = 3, 20
	w := s.server.World
	s.instances = slices.DeleteFunc(s.instances, func(ref ecs.Ref) bool { return !w.Alive(ref) })
	switch {
	case len(s.instances) < maxInstances && s.oneIn(1+20*len(s.instances)):
		s.openInstance()
	case s.oneIn(40):
		closing := pick(s.random, s.instances...)
		s.tracef("instance %d is closed", closing)
		instance.Close(w, closing)
	case len(s.pawns) < targetPawnCount && s.oneIn(3):
		s.spawnUnit()
	case s.oneIn(30):
		s.tracef("the terrain changes")
		randomizeTerrain(w, s.random)
	case s.oneIn(8):
		s.spawnEventSource()
	}
}

func (s *simulation) openInstance() {
	w := s.server.World
	area := space.Circle{Center: randomPoint(s.random, w.Bounds()), Radius: 50 + s.random.Int32N(300)}.Bounds()
	plan := instance.Plan{
		Kind: "pit", Area: space.Rect{Min: w.Bounds().Clamp(area.Min), Max: w.Bounds().Clamp(area.Max)},
		Projected: !s.oneIn(5), Lasts: pick(s.random, 0, 0, 3*time.Second),
	}
	opened, err := instance.Open(w, plan)
	s.must(err)
	s.must(testMessage.Send(w, opened, testPayload{}))
	s.tracef("instance %d is opened: %+v", opened, plan)
	s.counters.increment("instances")
	s.instances = append(s.instances, opened)
}

func (s *simulation) spawnUnit() {
	w := s.server.World
	unit := w.Spawn(components.At(randomPoint(s.random, w.Bounds())))
	s.server.Add(unit, s.game.newFundedPawn(unit))
	s.tracef("%d is spawned", unit)
}

// spawnEventSource spawns an unowned entity that, for one second, emits more events than the
// smaller budgets allow.
func (s *simulation) spawnEventSource() {
	w := s.server.World
	source := w.Spawn(components.At(randomPoint(s.random, w.Bounds())), new(components.Vendor), new(components.Unsaved))
	emitTimer := w.Every(w.Interval(), func() {
		for range 3 {
			backgroundEvent.Emit(w, ecs.Around(source), struct{}{})
		}
	})
	w.After(time.Second, func() {
		emitTimer.Cancel()
		w.Destroy(source)
	})
	s.tracef("%d emits low-priority events", source)
}
