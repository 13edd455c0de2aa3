package simulation

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/persist/store"
)

// injectEachTick injects a fault as a system that runs in every tick.
func injectEachTick(where ecs.Rule, do func(*simulation, *ecs.World)) runConfig {
	return runConfig{injectFault: func(s *simulation) throng.Option {
		return throng.Use("fault_injector", ecs.UpdateFunc(func(w *ecs.World) { do(s, w) }), where)
	}}
}

var (
	beforeInstances = ecs.Before("instances")
	afterBroadcast  = ecs.After("broadcast")
)

func forEach[T any](where ecs.Rule, do func(*ecs.World, ecs.Ref, *T)) runConfig {
	return injectEachTick(where, func(_ *simulation, w *ecs.World) {
		for ref, component := range w.Each[T]() {
			do(w, ref, component)
		}
	})
}

func findLentPawn(s *simulation, ref ecs.Ref) (pawn *Pawn, lent bool) {
	if instance.Holding(s.server.World, ref) == 0 {
		return nil, false
	}
	return s.game.worldOf(ref).Get[Pawn](ref)
}

type leak struct {
	Text   string
	Number uint64
}

var leaked = ecs.NewEvent[leak]("leaked", ecs.High)

// leakField sends a field to every viewer of its pawn. It uses an event, so the replicas stay
// correct.
func leakField(field func(*Pawn) string) runConfig {
	return forEach(beforeInstances, func(w *ecs.World, ref ecs.Ref, pawn *Pawn) { leaked.Emit(w, ecs.Around(ref), leak{Text: field(pawn)}) })
}

// linkClientlessViewers links a new viewer to otherCount new entities, none of which has a
// client.
func linkClientlessViewers(otherCount int, then func(views *components.Views, last ecs.Slot)) runConfig {
	return injectEachTick(afterBroadcast, func(_ *simulation, w *ecs.World) {
		views := w.Resource[components.Views]()
		spawn := func() ecs.Slot { return w.Slot(w.Spawn(components.At(w.Bounds().Min), new(components.ViewSet))) }
		viewer, other := spawn(), ecs.Slot(0)
		for range otherCount {
			other = spawn()
			views.AddLink(viewer, other, 0)
		}
		then(views, other)
	})
}

// A lossyStore writes only the keys for which keeps is true, and reports success.
type lossyStore struct {
	*faulty.Disk
	keeps func(key []byte) bool
}

func (b lossyStore) Write(ctx context.Context, batch *store.Batch) error {
	var kept store.Batch
	for key, value := range batch.All() {
		if b.keeps(key) {
			kept.Put(key, value)
		}
	}
	return b.Disk.Write(ctx, &kept)
}

func dropWrites(keyPrefixes string) func(*faulty.Disk) store.Store {
	return func(d *faulty.Disk) store.Store {
		return lossyStore{d, func(key []byte) bool { return !strings.Contains(keyPrefixes, string(key[:1])) }}
	}
}

// A playerlessStore writes everything, but never finds a player's record.
type playerlessStore struct{ *faulty.Disk }

func (b playerlessStore) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	if strings.HasPrefix(string(prefix), "p/") {
		return nil
	}
	return b.Disk.Scan(ctx, prefix, visit)
}

var injectedFaults = map[string]struct {
	runConfig
	want string
}{
	"a link with one half": {linkClientlessViewers(1, func(views *components.Views, last ecs.Slot) {
		views.Sets[last].Links, views.Sets[last].Count = nil, 0
	}), "who does not see it"},
	"a view over its cap": {linkClientlessViewers(30, func(*components.Views, ecs.Slot) {}), "30 strangers with"},
	"a client over its own limit": {forEach(afterBroadcast, func(_ *ecs.World, _ ecs.Ref, view *components.ViewSet) {
		view.SetLimit(1)
	}), "entities, want 1"},
	"events over the budget": {injectEachTick(afterBroadcast, func(_ *simulation, w *ecs.World) {
		w.Resource[wire.EventRules]().Budget = 1
	}), "with a budget of 1"},
	"a change that is not sent": {forEach(afterBroadcast, func(_ *ecs.World, _ ecs.Ref, pawn *Pawn) { pawn.name = "unmarked" }), "unmarked"},
	"a projection that is out of date": {injectEachTick(afterBroadcast, func(s *simulation, _ *ecs.World) {
		for _, ref := range s.pawns {
			if pawn, lent := findLentPawn(s, ref); lent {
				pawn.name = "unmarked"
			}
		}
	}), "differs from the original"},
	"a leak of a server field":     {leakField((*Pawn).Secret), `tags "server"`},
	"a leak of an owner field":     {leakField((*Pawn).Diary), `tags "owner"`},
	"a leak of an on-demand field": {leakField((*Pawn).Cargo), `tags "bag"`},
	"a leak of a near field":       {leakField((*Pawn).Face), `tags "layer1"`},
	"a leak of a team field": {leakField(func(pawn *Pawn) string {
		if pawn.plans.Len() == 0 {
			return ""
		}
		return pawn.plans.At(0)
	}), `tags "team"`},
	"a leak of a hidden ref": {forEach(beforeInstances, func(w *ecs.World, ref ecs.Ref, pawn *Pawn) {
		leaked.Emit(w, ecs.Around(ref), leak{Number: uint64(pawn.rival)})
	}), "which is hidden from it"},
	"stealth that hides nothing": {runConfig{injectFault: func(*simulation) throng.Option {
		return throng.Use("stealth", ecs.SetupFunc(func(*ecs.World) {}))
	}}, "was sent (a field of|the ref)"},
	"a coin from nowhere": {injectEachTick(beforeInstances, func(s *simulation, w *ecs.World) {
		if w.Tick() == 30 {
			s.game.treasuryPawn().coins++
		}
	}), "there are 1000001 coins"},
	"a lent unit that comes home poorer": {injectEachTick(beforeInstances, func(s *simulation, w *ecs.World) {
		for _, ref := range s.pawns {
			if pawn, lent := findLentPawn(s, ref); lent && !w.IsMirrored(w.Slot(ref)) {
				pawn.SetCoins(0)
			}
		}
	}), `there are 99\d+ coins`},
	"a lent unit that never arrives": {injectEachTick(beforeInstances, func(s *simulation, w *ecs.World) {
		for _, ref := range s.pawns {
			if w.Alive(ref) && !w.Has[components.Player](ref) {
				w.Resource[components.Saves]().Lend(ref)
				s.game.lent[ref] = true
			}
		}
	}), "neither back nor in an instance"},
	"a ref that is used again": {injectEachTick(beforeInstances, func(s *simulation, w *ecs.World) {
		s.issuedRefs.Store(w.Engine().LastRef()+1, true)
	}), "used a second time"},
	"a payment that is not marked for saving": {injectEachTick(beforeInstances, func(s *simulation, _ *ecs.World) {
		attr.Clear(s.game.treasuryPawn(), attr.Store)
	}), "in a state that no tick"},
	"a store that tears batches":   {runConfig{wrapStore: dropWrites(avatarPrefix)}, "in a state that no tick"},
	"a store that keeps no pawns":  {runConfig{wrapStore: dropWrites(avatarPrefix + worldPrefix)}, "would lose more than a second|confirmed before it was saved"},
	"a store that forgets players": {runConfig{wrapStore: func(d *faulty.Disk) store.Store { return playerlessStore{d} }}, "was given .* instead"},
	"a panic in a hook": {injectEachTick(beforeInstances, func(_ *simulation, w *ecs.World) {
		w.Engine().RunTransaction("a hook", func() { panic("injected fault") })
	}), "the server logged:\n.*injected fault"},
	"a panic in a system": {injectEachTick(beforeInstances, func(*simulation, *ecs.World) { panic("injected fault") }), `panicked in system "fault_injector".*injected fault`},
	"a change that a rollback misses": {injectEachTick(beforeInstances, func(s *simulation, _ *ecs.World) {
		s.game.afterChanges = func(pawn *Pawn) { pawn.secret += "!" }
	}), "a rollback left a change"},
}

func TestSimulation_DetectsEachInjectedFault(t *testing.T) {
	for name, fault := range injectedFaults {
		t.Run(name, func(t *testing.T) {
			fault.ticks, fault.workers = defaultTicks, 1
			var found []error
			for seed := range int64(8) {
				err := newSimulation(seed, fault.runConfig).run(t.Context())
				found = append(found, err)
				if err != nil && regexp.MustCompile(fault.want).MatchString(err.Error()) {
					return
				}
			}
			t.Fatalf("no seed failed with %q: %v", fault.want, found)
		})
	}
}

func TestSimulation_FailureNamesTheSeedThatReproducesIt(t *testing.T) {
	var all, one strings.Builder
	broken := leakField((*Pawn).Secret)
	broken.ticks = 50
	expect.Error(t, seedRange{broken, 40, 3}.run(t.Context(), &all, "server simulate"), "3 of 3 seeds failed")
	expect.Error(t, seedRange{broken, 41, 1}.run(t.Context(), &one, "server simulate"), "1 of 1 seeds failed")
	failure, _, _ := strings.Cut(one.String(), "0 of 1 seeds passed")
	expect.Contains(t, failure, "seed 41 failed: tick ", "server simulate --seed 41 --ticks 50")
	expect.Contains(t, all.String(), failure)
}
