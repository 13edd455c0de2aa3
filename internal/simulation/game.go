package simulation

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/instance"
)

const (
	coinSupply   = 1_000_000 // the constant total of all coins
	initialCoins = 100       // what the treasury gives each new pawn

	// treasury is the first ref. It is high so that every ref encodes as five bytes that are
	// unlikely to match anything else in a frame.
	treasury ecs.Ref = 0x5A5A0000
)

// A game is the simulated game's state for one run of the server. Coins are never created or
// destroyed after the initial supply.
type game struct {
	world      *ecs.World
	counters   *counterSet
	issuedRefs *sync.Map // the ref of every pawn so far, in any run
	// offlineBalances has the coins of each pawn that has logged out or been lent, as a
	// restart would restore them.
	offlineBalances  balances
	lent             map[ecs.Ref]bool // the pawns in offlineBalances that an instance has yet to return
	pawnWorlds       sync.Map         // the last world that each pawn has entered, by ref
	checkpoints      sync.Map         // for each pawn that dies in or leaves an instance, the balances of the pawns still there
	coinsAtDeath     sync.Map         // by ref, the coins of each pawn when it died in an instance
	failure          error            // an instance's failure that was not injected
	injectedFailures int              // instance failures that were injected

	injectedPanics atomic.Int64
	injectorErr    atomic.Pointer[error] // a rollback that left a change
	isStopping     atomic.Bool           // no instance may fail, since the stop would report that as a loss
	isConverging   atomic.Bool           // no more panics are injected
	injector       *panicInjector        // the main world's
	// afterChanges, if set, runs just before each injected panic.
	afterChanges func(*Pawn)
}

var payCommand = ecs.NewCommand[action]("pay", ecs.PerSecond(1000), ecs.Durable)

func (g *game) options() throng.Option {
	return throng.Game("simulation",
		throng.Use("bank", ecs.SetupFunc(g.setup)),
		throng.Use("deeds", &actionSystem{game: g}),
		throng.Instance("pit", func() []throng.Option {
			fault := &instanceFaultSystem{game: g}
			return []throng.Option{throng.Use("deeds", &actionSystem{game: g, instanceFault: fault}), throng.Use("roof", fault)}
		}),
	)
}

func (g *game) setup(w *ecs.World) {
	g.world = w
	saves := w.Resource[components.Saves]()
	saves.Once("treasury", func() {
		w.Engine().ReserveRefs(int(treasury - 1 - w.Engine().LastRef()))
		w.Spawn(&Pawn{coins: coinSupply})
	})
	components.Equip(w, func(avatar ecs.Ref, _ *components.Player) *Pawn { return g.newFundedPawn(avatar) })
	w.OnAdd(func(ref ecs.Ref, _ *Pawn) { g.completeReturn(ref) })
	w.OnRemove(func(ref ecs.Ref, pawn *Pawn) {
		if saves.Unloading(ref) {
			g.offlineBalances[ref] = pawn.coins
		} else {
			pawn.transferCoins(g.treasuryPawn(), coinSupply)
		}
	})
	instance.OnLost(w, func(unit, _ ecs.Ref) {
		lostCoins, _ := g.coinsAtDeath.Load(unit)
		(&Pawn{coins: lostCoins.(int32)}).transferCoins(g.treasuryPawn(), coinSupply)
		g.completeReturn(unit)
	})
	instance.OnEnd(w, func(_ ecs.Ref, err error) {
		if err != nil && strings.Contains(err.Error(), `system "roof"`) {
			g.injectedFailures++
			g.counters.increment("failed instances")
		} else if err != nil {
			g.failure = err
		}
	})
	payCommand.Handle(w, func(_ ecs.Ref, d action) error { return pay(w, d) })
}

// completeReturn stops counting ref as offline or lent. If ref came from an instance, its
// departure checkpointed the pawns still there, so their offline balances are updated.
func (g *game) completeReturn(ref ecs.Ref) {
	if remaining, left := g.checkpoints.LoadAndDelete(ref); left {
		for remainingRef, coins := range remaining.(balances) {
			if g.lent[remainingRef] {
				g.offlineBalances[remainingRef] = coins
			}
		}
	}
	delete(g.offlineBalances, ref)
	delete(g.lent, ref)
}

func (g *game) treasuryPawn() *Pawn {
	pawn, _ := g.world.Get[Pawn](treasury)
	return pawn
}

// newPawn is for an entity that has just been spawned, in any world.
func (g *game) newPawn(w *ecs.World, ref ecs.Ref) *Pawn {
	if _, again := g.issuedRefs.LoadOrStore(ref, true); again {
		panic(fmt.Sprintf("the ref %d is used a second time", ref))
	}
	pawn := new(Pawn)
	pawn.randomizeTexts(ref, w.Rand())
	return pawn
}

func (g *game) newFundedPawn(ref ecs.Ref) *Pawn {
	pawn := g.newPawn(g.world, ref)
	g.treasuryPawn().transferCoins(pawn, initialCoins)
	return pawn
}

// worldOf returns the world that holds the original of a pawn, which the main world may only
// project.
func (g *game) worldOf(ref ecs.Ref) *ecs.World {
	world, _ := g.pawnWorlds.Load(ref)
	return world.(*ecs.World)
}

func pay(w *ecs.World, d action) error {
	from, paying := w.Get[Pawn](d.Unit)
	to, paid := w.Get[Pawn](d.Target)
	if !paying || !paid {
		return errors.New("the two are not in one world")
	}
	from.transferCoins(to, 1+d.Number%initialCoins)
	return nil
}

// An instanceFaultSystem runs at the end of each tick of an instance. It panics if shouldPanic
// is set, and otherwise records a checkpoint for each pawn that departed.
type instanceFaultSystem struct {
	*game
	shouldPanic bool
	departed    []ecs.Ref
}

func (*instanceFaultSystem) Setup(*ecs.World) {}

func (r *instanceFaultSystem) Update(w *ecs.World) {
	if r.shouldPanic {
		panic("an injected instance failure")
	}
	for _, departedRef := range r.departed {
		remaining := balances{}
		for ref, pawn := range w.Each[Pawn]() {
			remaining[ref] = pawn.coins
		}
		r.checkpoints.Store(departedRef, remaining)
	}
	r.departed = nil
}
