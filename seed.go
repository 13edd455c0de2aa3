package throng

import (
	"cmp"
	"fmt"

	"github.com/throng-go/throng/internal/config"
)

const seedKey = "world.seed"

// repeatableSeed replaces a world.seed of 0 under [Repeatable].
const repeatableSeed = 1

// Repeatable makes the same inputs give the same world, also across restarts: world.seed
// defaults to 1, and no run uses a secret seed. It is for tests and benchmarks, and
// throngtest.NewServer adds it. Players of such a world can predict its random values.
func Repeatable() Option { return func(r *optionSet) { r.repeatable = true } }

func (p *serverConfig) makeRepeatable() {
	if p.world.Seed == 0 {
		p.world.Seed = repeatableSeed
	}
	if system := p.persistSystem(); system != nil {
		system.Repeatable = true
	}
}

// explainIgnoredSeed returns why world.seed has no effect, or "" if it applies. If candidate is
// not nil, it checks the value that a restart would apply.
func (s *Server) explainIgnoredSeed(candidate *config.Config) string {
	system := s.config.persistSystem()
	if system == nil || system.Store() == nil {
		return ""
	}
	seed, _ := cmp.Or(candidate, &s.config.settings).RecordedValue(seedKey).(int64)
	original, _ := system.OriginalSeed()
	switch {
	case seed == 0 || seed == original:
		return ""
	case original == 0:
		return "it applies to a new world only, and this saved world was created with a random seed"
	default:
		return fmt.Sprintf("it applies to a new world only, and this saved world was created with seed %d", original)
	}
}

func (s *Server) logSeed() {
	p := s.config
	p.log.Debug("random seed of this run; keep it from players", "seed", s.world.Engine().Seed().String())
	isResumed := false
	if system := p.persistSystem(); system != nil {
		_, isResumed = system.OriginalSeed()
	}
	if p.world.Seed != 0 && !p.repeatable && !isResumed {
		p.log.Warn("players who guess world.seed can predict this run's random values; set it to 0 for a secret seed")
	}
}
