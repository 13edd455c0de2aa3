// Package camera does interest management for cameras: each sees the most important entities in
// its trapezoid, up to its budget. A camera's links are one-way, so cameras are refreshed in
// parallel and need no commit phase.
package camera

import (
	"fmt"
	"iter"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/wire"
)

// System is the built-in "camera" system.
//
// A refresh recomputes one camera's view. It runs when the camera changes, and at least once per
// RefreshInterval. Between refreshes, a sweep removes only the links to invalidated entities:
// those that were removed, teleported, hidden or moved to other layers.
type System struct {
	GroundSize      int32         `toml:"ground_size" min:"8" max:"16777216" doc:"A camera is on layer 1 while it shows no more than a square of this side, in units."`
	BattlefieldSize int32         `toml:"battlefield_size" min:"8" max:"16777216" doc:"The same for layer 2."`
	RealmSize       int32         `toml:"realm_size" min:"8" max:"33554432" doc:"The same for layer 3. A larger shape is shrunk to this."`
	Margin          float64       `toml:"margin" min:"0" max:"0.5" doc:"How far outside the trapezoid an object may stay in view, as a share of that side."`
	Budget          int           `toml:"budget" min:"1" max:"65536" doc:"The most entities that a camera's client is sent until it asks for another number."`
	MaxBudget       int           `toml:"max_budget" min:"1" max:"65536" doc:"The most that it may ask for."`
	RefreshInterval time.Duration `toml:"refresh_interval" min:"10ms" max:"1m" doc:"Longest time between refreshes of a camera that does not move."`

	world           *ecs.World
	rules           *wire.CameraRules
	views           *components.Views
	positionChanges *components.PositionChanges
	affiliations    *components.AffiliationIndex
	visibility      *components.VisibilityIndex
	ranking         *components.Ranking

	changedViews iter.Seq2[ecs.Ref, *components.ViewSet]

	cameras   []cameraState
	indexes   ecs.Table[int32] // by slot: index into cameras plus one, or 0 if not a camera
	scheduler refreshScheduler
	layers    layerGrids
	combat    combatIndex
	searchers []*searcher // one for each worker
	editors   []*links.Editor
}

// New returns the system with its defaults.
func New() *System {
	return &System{
		GroundSize: 400, BattlefieldSize: 1000, RealmSize: 2500, Margin: 0.05,
		Budget: 300, MaxBudget: 2048, RefreshInterval: time.Second / 2,
	}
}

// Validate checks the settings against each other.
func (s *System) Validate() error {
	switch {
	case s.GroundSize > s.BattlefieldSize:
		return fmt.Errorf("ground_size: %d is more than battlefield_size, which is %d: lower one or raise the other", s.GroundSize, s.BattlefieldSize)
	case s.BattlefieldSize > s.RealmSize:
		return fmt.Errorf("battlefield_size: %d is more than realm_size, which is %d: lower one or raise the other", s.BattlefieldSize, s.RealmSize)
	case s.Budget > s.MaxBudget:
		return fmt.Errorf("budget: %d is more than max_budget, which is %d: lower one or raise the other", s.Budget, s.MaxBudget)
	}
	return nil
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.world, s.rules, s.views = w, w.Resource[wire.CameraRules](), w.Resource[components.Views]()
	s.positionChanges, s.affiliations = w.Resource[components.PositionChanges](), w.Resource[components.AffiliationIndex]()
	s.visibility, s.ranking = w.Resource[components.VisibilityIndex](), w.Resource[components.Ranking]()
	s.changedViews = w.Changed[components.ViewSet]()
	s.layers.init(w)
	s.combat.init(w)
	for range w.Workers() {
		searcher := &searcher{System: s, editor: links.Editor{Table: &s.views.Table}}
		s.searchers, s.editors = append(s.searchers, searcher), append(s.editors, &searcher.editor)
	}
	s.views.SweepAll, s.views.ReleaseCamera = func() { s.processCameras(true, false) }, s.removeCamera
	w.Engine().OnRemove(func(ref ecs.Ref, _ *components.Camera) { s.removeCamera(w.Slot(ref)) })
	w.Engine().OnRemove(func(ref ecs.Ref, _ *components.ViewSet) { s.removeCamera(w.Slot(ref)) })
	s.affiliations.OnChange(s.handleAffiliationChange)
	handleLooks(w)
	s.Reconfigure(w)
}

// Update implements ecs.Updater.
func (s *System) Update(w *ecs.World) {
	s.positionChanges.Sync()
	s.affiliations.Sync()
	s.views.Grow()
	s.views.LayerChanges = s.views.LayerChanges[:0]
	for _, slot := range s.views.LookQueue.Take() {
		if index, ok := s.ensureCamera(slot); ok {
			s.syncShape(index)
		}
	}
	for ref := range s.changedViews {
		if index, ok := s.ensureCamera(w.Slot(ref)); ok {
			s.syncShape(index)
			s.syncBudget(index)
		}
	}
	// The sweep for removed and hidden entities is left to broadcast, unless it needs cameras'
	// shapes or OnLeave hooks must be notified.
	sweep := len(s.cameras) == 0 || s.invalidateEntities() || s.views.Logging || !w.Runs("broadcast")
	s.layers.update(len(s.cameras) > 0)
	if len(s.cameras) > 0 {
		s.combat.update()
		s.visibility.Grow()
	}
	s.scheduler.advance(w.Tick())
	s.processCameras(sweep, true)
	if len(s.views.Log) > 0 && !w.Runs("viewcommit") {
		s.views.RunViewHooks()
	}
}

// invalidateEntities invalidates the entities that may have to leave views in this tick. It
// reports whether deciding that requires the cameras' shapes.
func (s *System) invalidateEntities() (needsShapes bool) {
	for _, moved := range listReinsertions(s.positionChanges) {
		for _, entity := range moved {
			if s.layers.has(entity.Slot) || s.views.IsRemovalPending(entity.Slot) {
				s.views.Invalidate(entity.Slot)
				needsShapes = true
			}
		}
	}
	for _, slot := range s.visibility.Changed {
		if s.visibility.IsSlotHidden(slot) {
			s.views.Invalidate(slot)
		}
	}
	return needsShapes
}

// processCameras sweeps every camera if sweep is set, and refreshes those that are due if refresh
// is set.
func (s *System) processCameras(sweep, refresh bool) {
	sweep = sweep && len(s.views.Invalidated()) > 0
	if len(s.cameras) > 0 {
		s.views.Grow()
		s.world.ParallelFor(len(s.cameras), func(worker, first, end int) {
			const batchSize = 32 // cameras prefetched together, so that their cache misses overlap
			for ; first < end; first += batchSize {
				s.searchers[worker].processRange(first, min(first+batchSize, end), sweep, refresh)
			}
		})
	}
	s.views.MergeEditors(s.editors...)
	if sweep {
		s.views.ClearInvalidations()
	}
}
