// Package vision does interest management for avatars: it decides which entities each avatar
// should see. It only writes proposals, which viewcommit turns into links.
//
// There are three kinds of link. A forced link joins related entities (see forcedPeer) and ignores
// the caps. A vendor link joins a viewer to one of its MaxStalls nearest vendors. A proximity link
// joins any other two entities in range, and needs spare capacity on both sides.
package vision

import (
	"fmt"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/roundrobin"
	"github.com/throng-go/throng/net/wire"
)

// System is the built-in "vision" system.
//
// In each tick it refreshes its entityCache from the components that changed, checks the forced
// links that are due, and runs the due searches in parallel. Each avatar searches once per
// SearchInterval, in round-robin order, and immediately when it spawns or teleports.
type System struct {
	Radius         int32         `toml:"radius" min:"1" max:"16777216" doc:"Entities enter a view inside this distance, and leave 10% beyond it."`
	Cap            int           `toml:"cap" min:"0" max:"4096" doc:"Places for strangers in a view; 80 to 200 is the usual range."`
	NearExtra      int           `toml:"near_extra" min:"0" max:"4096" doc:"Further places for strangers who arrive within a third of the radius."`
	CaptainCap     int           `toml:"captain_cap" min:"0" max:"8192" doc:"The cap for a captain whose team has room; 0 means twice the cap."`
	HardCap        int           `toml:"hard_cap" min:"1" max:"4096" doc:"The most entities that an avatar's client is sent, its own included."`
	MaxStalls      int           `toml:"max_stalls" min:"0" max:"4096" doc:"A player sees this many of the nearest stalls, whatever the cap."`
	SearchInterval time.Duration `toml:"search_interval" min:"10ms" max:"1m" doc:"Time between one avatar's searches."`
	Admissions     int           `toml:"admissions" min:"2" max:"4096" doc:"The most strangers that one search adds."`

	world                            *ecs.World
	rules                            *wire.ViewRules
	applied                          appliedConfig
	rulesChanged                     bool // the rules have changed since the last tick
	positionChanges                  *components.PositionChanges
	table                            *links.Table
	grid                             *space.Grid
	vendorGrid                       *space.Grid
	vendorCount                      int
	vendorCellSize                   int32 // the cell size of vendorGrid
	enterDistanceSq, leaveDistanceSq int64 // the squared distances at which links are added and removed
	cache                            entityCache
	avatars                          roundrobin.Schedule
	forcedLinkSchedule               roundrobin.Schedule
	// underfilled lists the viewers that have fewer than minInitialLinks proximity links and
	// proposed more in the last tick.
	underfilled  []expectedLinks
	prefetchSink links.Link          // keeps prefetch reads from being optimized away
	queued       links.GenerationSet // the slots that search in this tick
	linked       links.GenerationSet // scratch space for proposeTeammateLinks, as is regions
	regions      [][]ecs.Slot
	searchers    []*searcher // one for each worker
}

// An expectedLinks holds the number of proximity links that a viewer has if its proposals are
// committed, up to minInitialLinks.
type expectedLinks struct {
	slot           ecs.Slot
	proximityCount int32
}

// minInitialLinks is the number of proximity links that a new viewer in a crowd gets within a
// second. Below it, a viewer whose proposals were rejected searches again in the next tick.
const minInitialLinks = 30

// New returns the system with its defaults.
func New() *System {
	return &System{Radius: 600, Cap: 190, NearExtra: 30, HardCap: 512, MaxStalls: 128, SearchInterval: 2 * time.Second, Admissions: 50}
}

// Validate checks the settings against each other.
func (s *System) Validate() error {
	if s.Cap > s.HardCap {
		return fmt.Errorf("cap: %d is more than hard_cap, which is %d: lower one or raise the other", s.Cap, s.HardCap)
	}
	if s.CaptainCap != 0 && s.CaptainCap < s.Cap {
		return fmt.Errorf("captain_cap: %d is less than cap, which is %d: raise it, or use 0 for twice the cap", s.CaptainCap, s.Cap)
	}
	return nil
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.world, s.vendorGrid = w, space.NewGrid(w.Bounds(), s.Radius)
	s.positionChanges, s.table = w.Resource[components.PositionChanges](), &w.Resource[components.Views]().Table
	s.rules, s.forcedLinkSchedule = w.Resource[wire.ViewRules](), roundrobin.New(w.Ticks(forcedLinkInterval))
	s.cache.watch(w)
	for range w.Workers() {
		s.searchers = append(s.searchers, newSearcher(s))
	}
	s.Reconfigure(w)
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.table.Grow()
	p := &s.table.Proposals
	*p = links.Proposals{
		Searches: p.Searches[:0], ForcedRemovals: p.ForcedRemovals[:0], ForcedAdditions: p.ForcedAdditions[:0], RemovedVendors: p.RemovedVendors[:0], ReducedCaps: p.ReducedCaps[:0],
	}
	s.queued.Reset(w.Slots())
	s.refreshCache()
	s.rulesChanged = false
	for _, step := range s.positionChanges.Moved {
		if s.vendorGrid.Has(step.Slot) {
			s.vendorGrid.Put(step.Slot, step.Point)
		}
	}
	if s.avatars.Len() > 0 {
		s.resizeVendorGrid()
		s.checkDueForcedLinks()
	}
	s.queueDueSearches()
	s.runSearches()
}

func (s *System) queueDueSearches() {
	if s.avatars.Len() > 0 {
		for _, entity := range s.positionChanges.Teleported {
			s.queueSearch(entity.Slot)
		}
	}
	for _, viewer := range s.underfilled {
		if s.table.Sets[viewer.slot].ProximityCount < viewer.proximityCount { // another search used the capacity first
			s.queueSearch(viewer.slot)
		}
	}
	for _, slot := range s.avatars.Due(s.world.Tick()) {
		s.queueSearch(slot)
	}
}

func (s *System) queueSearch(slot ecs.Slot) {
	if s.grid.Has(slot) && !s.queued.Has(slot) {
		s.queued.Add(slot)
		s.table.Proposals.Searches = append(s.table.Proposals.Searches, links.Search{Slot: slot})
	}
}

func (s *System) runSearches() {
	for _, searcher := range s.searchers {
		searcher.steps = searcher.steps[:0]
	}
	searches := s.table.Proposals.Searches
	s.world.ParallelFor(len(searches), func(worker, first, end int) {
		for i := first; i < end; i++ {
			s.searchers[worker].search(&searches[i])
		}
	})
	s.underfilled = s.underfilled[:0]
	for _, search := range searches {
		if s.table.Sets[search.Slot].Viewer && search.KeptCount < minInitialLinks && search.ExpectedCount > search.KeptCount {
			s.underfilled = append(s.underfilled, expectedLinks{search.Slot, min(search.ExpectedCount, minInitialLinks)})
		}
	}
}
