package persist

import (
	"fmt"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// A setupCheck finds saved entities that Setup spawns outside Once, which every restart would
// duplicate.
type setupCheck struct {
	lastCheckedRef     ecs.Ref // the highest ref that trackSpawns has classified
	spawnedOutsideOnce []ecs.Ref
	onceDepth          int
	isFinished         bool // the first tick has started
}

// Once implements components.PersistenceBackend.
func (b *backend) Once(name string, do func()) {
	if len(name) > maxIDLength {
		panic(fmt.Errorf("persist: a name for Once may have at most %d bytes", maxIDLength))
	}
	if b.metadata.completedOnce[name] {
		return
	}
	b.trackSpawns()
	b.setup.onceDepth++
	defer func() {
		b.trackSpawns()
		b.setup.onceDepth--
	}()
	do()
	b.world.Engine().AfterCommit(func() { putJSON(&b.nextBatch, oncePrefix+name, true) }) // in the same batch as the changes of do
}

func (b *backend) trackSpawns() {
	s := &b.setup
	if s.onceDepth > 0 || s.isFinished {
		s.lastCheckedRef = b.world.Engine().LastRef()
	}
	for ; s.lastCheckedRef < b.world.Engine().LastRef(); s.lastCheckedRef++ {
		s.spawnedOutsideOnce = append(s.spawnedOutsideOnce, s.lastCheckedRef+1)
	}
}

func (b *backend) checkSpawns(system string) error {
	b.trackSpawns()
	b.setup.spawnedOutsideOnce = slices.DeleteFunc(b.setup.spawnedOutsideOnce, func(ref ecs.Ref) bool {
		return !b.world.Alive(ref) || b.world.Has[components.Unsaved](ref)
	})
	for _, ref := range b.setup.spawnedOutsideOnce {
		if b.isSaved(b.world.Slot(ref)) {
			return fmt.Errorf("the Setup of system %q spawns an entity with %v, which would be saved and then spawned again at every restart: "+
				"spawn it inside w.Resource[components.Saves]().Once(name, func() { ... }), or give it a new(components.Unsaved)", system, b.types)
		}
	}
	return nil
}
