package persist

import (
	"cmp"
	"fmt"

	"github.com/throng-go/throng/ecs"
)

// restoreSeed keeps a saved world's Setup sequence, and gives this run a sequence that no
// earlier run had.
func (b *backend) restoreSeed() {
	engine, stored := b.world.Engine(), &b.metadata.world
	stored.RunCount++
	seed := engine.Seed()
	if !b.isResumed {
		stored.SetupSeed, stored.ConfiguredSeed = seed.Setup, engine.ConfiguredSeed()
		return
	}
	if stored.SetupSeed == "" { // saved by a version that stored no seed, and whose default was 1
		stored.ConfiguredSeed = cmp.Or(engine.ConfiguredSeed(), 1)
		stored.SetupSeed = ecs.PCGSetupSeed(stored.ConfiguredSeed)
	}
	seed.Setup = stored.SetupSeed
	if b.settings.Repeatable {
		seed.Run = fmt.Sprintf("%s#%d", seed.Run, stored.RunCount)
	} else { // RunCount would not do, because restoring a backup rolls it back
		seed.Run = ecs.NewSeed(0).Run
	}
	engine.SetSeed(seed)
}

// OriginalSeed returns the world.seed with which the saved world was created. isResumed is
// false unless this run has loaded a saved world.
func (s *System) OriginalSeed() (seed int64, isResumed bool) {
	if s.backend == nil {
		return 0, false
	}
	return s.backend.metadata.world.ConfiguredSeed, s.backend.isResumed
}
