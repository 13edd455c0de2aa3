package ecs

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"runtime"
	"time"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// Config is the [world] section of the config file.
type Config struct {
	Width    int32 `toml:"width" min:"1" max:"16777216" doc:"Width of the map, in units."`
	Height   int32 `toml:"height" min:"1" max:"16777216" doc:"Height of the map, in units."`
	TickRate int   `toml:"tick_rate" min:"1" max:"120" doc:"Ticks per second."`
	Seed     int64 `toml:"seed" doc:"Seed of all randomness in a new world, which makes it predictable; 0 means a secret random seed."`
	Workers  int   `toml:"workers" min:"0" max:"256" doc:"Goroutines for parallel work; 0 means one per core. Results do not depend on it."`

	// Origin is the map's minimum corner. For an instance it is its position on the main map.
	Origin space.Point
}

// DefaultConfig returns a 2048×1536 map at 10 ticks a second.
func DefaultConfig() Config { return Config{Width: 2048, Height: 1536, TickRate: 10, Seed: 1} }

// A World holds entities and runs systems on them.
type World struct {
	config          Config
	log             *slog.Logger
	random          *rand.Rand
	randomness      randomness
	workerRands     []workerRand
	tick            int64
	store           store
	refs            refAllocator
	running         string // the system that is being set up or updated
	parallel        bool
	resources       map[reflect.Type]any
	handlers        map[string]*handler
	forwarding      forwardingState
	panics          panicCounter
	grid            *space.Grid
	events          *EventQueue
	removalProgress map[componentKey]int // components being removed, and how many hooks have run
	trackers        []*ChangeTracker
	destroyedHooks  []func(Slot)
	loadedHooks     []func(Slot)
	timers          timerQueue
	jobs            []*Job // unfinished, in the order started
	realTime        bool
	loadGuard       loadGuard
	lastLoaded      Ref // the highest ref that has been loaded or migrated in
	lifetime        context.Context
	halt            context.CancelCauseFunc

	transaction    transaction
	panickedSystem string // whose hook a panic is unwinding from
	isInstalling   bool   // a panic ends start-up, so nothing is rolled back
	initializing   any    // the resource whose Init is running

	systems                    []*Switch // in running order
	switches, disabledSwitches map[string]*Switch
	isEnablingSystem           bool // true while a newly enabled system runs its Setup and missed hooks
	beforeHookDestroy          func(Ref)
	profiler                   tickProfiler
}

// NewWorld returns an empty world with no systems.
func NewWorld(config Config, log *slog.Logger) *World {
	config.Workers = cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	lifetime, halt := context.WithCancelCause(context.Background())
	w := &World{
		lifetime:        lifetime,
		halt:            halt,
		config:          config,
		log:             log,
		workerRands:     newWorkerRands(config.Workers),
		store:           newStore(),
		resources:       map[reflect.Type]any{},
		removalProgress: map[componentKey]int{},
		handlers:        map[string]*handler{},
		timers:          timerQueue{byTick: map[int64]timerList{}, byEntity: map[Slot]timerList{}},
		profiler:        tickProfiler{accounts: []*Account{{System: Sessions}}},
	}
	w.random = rand.New(&w.randomness)
	w.Engine().SetSeed(NewSeed(config.Seed))
	w.transaction.attributes = attr.NewUndoLog(func() { w.mustBeSerial("change a component") })
	return w
}

// Step runs one tick: job callbacks, inputs (which may be nil), timers, and then every system
// in order. If the world is halted, as by a panic that cannot be rolled back, the tick ends
// early.
func (w Engine) Step(inputs func()) {
	if w.HaltErr() != nil {
		return
	}
	defer w.haltOnPanic("a system")
	w.tick++
	w.randomness.setTick(w.tick)
	w.profiler.startTick()
	w.finishJobs()
	if inputs != nil {
		inputs()
	}
	w.runTimers()
	w.updateSystems()
	w.running = ""
	w.store.freeSlots()
	w.profiler.chargeTime(nil)
}

// Tick returns the number of the current tick. The first is 1, and a saved world
// carries on counting.
func (w *World) Tick() int64 { return w.tick }

// TickRate returns the number of ticks in a second.
func (w *World) TickRate() int { return w.config.TickRate }

// Ticks returns how many whole ticks fit in d, and at least 1.
func (w *World) Ticks(d time.Duration) int {
	return int(max(1, min(int64(d/w.Interval()), w.ticksToReach(d)))) // Interval is rounded down
}

// Interval returns the length of a tick.
func (w *World) Interval() time.Duration { return time.Second / time.Duration(w.config.TickRate) }

// Now returns the game time since the world began.
func (w *World) Now() time.Duration {
	tick, rate := time.Duration(w.tick), time.Duration(w.config.TickRate)
	return tick/rate*time.Second + tick%rate*time.Second/rate
}

// Bounds returns the map's rectangle.
func (w *World) Bounds() space.Rect {
	origin := w.config.Origin
	return space.Rect{Min: origin, Max: origin.Plus(space.Point{X: w.config.Width - 1, Y: w.config.Height - 1})}
}

// Log returns a logger that names the running system.
func (w *World) Log() *slog.Logger { return w.log.With("system", w.running) }

// Resource returns the world's one value of type T, making it on first use. If
// *T has a method Init(*World), that is called first. Get resources in Setup.
func (w *World) Resource[T any]() *T {
	if existing, ok := w.resources[reflect.TypeFor[T]()]; ok {
		return existing.(*T)
	}
	w.mustBeSerial("make a resource")
	resource := new(T)
	w.resources[reflect.TypeFor[T]()] = resource
	if r, ok := any(resource).(interface{ Init(*World) }); ok {
		defer func(system string, outer any) { w.running, w.initializing = system, outer }(w.running, w.initializing)
		w.running, w.initializing = "", resource // its hooks belong to the resource, not to the system that requested it first
		w.outsideTransaction(func() { r.Init(w) })
	}
	return resource
}
