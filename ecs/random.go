package ecs

import (
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A Seed determines all randomness in one run of a world. It is secret, because whoever
// knows it can predict every random value.
type Seed struct {
	// Setup seeds [World.Rand] in each system's Setup. A saved world keeps it, so that
	// Setup generates the same content in every run.
	Setup string `json:"setup"`
	// Run seeds everything else. It differs in every run of a saved world.
	Run string `json:"run"`
}

// pcgSeedPrefix starts a Seed.Setup from [PCGSetupSeed].
const pcgSeedPrefix = "pcg:"

// NewSeed returns the seed for a value of Config.Seed, which is unpredictable for 0.
func NewSeed(configured int64) Seed {
	if configured == 0 {
		return Seed{Setup: cryptorand.Text(), Run: cryptorand.Text()}
	}
	text := strconv.FormatInt(configured, 10)
	return Seed{Setup: text, Run: text}
}

// PCGSetupSeed returns a Seed.Setup with which all systems' Setup share the sequence of
// rand.NewPCG(seed, 0). A world whose store holds no seed was generated from that sequence.
func PCGSetupSeed(seed int64) string { return pcgSeedPrefix + strconv.FormatInt(seed, 10) }

// String returns both parts, separated by a slash.
func (s Seed) String() string { return s.Setup + "/" + s.Run }

// randomness is the source of World.Rand. Systems keep that *rand.Rand, so the sequence
// is switched here.
type randomness struct {
	seed        Seed
	runSource   *rand.ChaCha8
	setupSource rand.Source // nil outside Setup
	sharedPCG   *rand.PCG   // nil unless seed.Setup is from PCGSetupSeed
	inSetup     bool
	tickKey     [2]uint64
}

func (r *randomness) Uint64() uint64 {
	if r.setupSource != nil {
		return r.setupSource.Uint64()
	}
	return r.runSource.Uint64()
}

// deriveKey is one-way, so the output of one sequence reveals nothing about another.
func deriveKey(purpose, seed string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %s", purpose, seed))
}

// setTick derives the key of World.RandFor.
func (r *randomness) setTick(tick int64) {
	var buffer [64]byte
	key := sha256.Sum256(append(binary.BigEndian.AppendUint64(buffer[:0], uint64(tick)), r.seed.Run...))
	r.tickKey = [2]uint64{binary.BigEndian.Uint64(key[:]), binary.BigEndian.Uint64(key[8:])}
}

// Seed returns the effective seed.
func (w Engine) Seed() Seed { return w.randomness.seed }

// ConfiguredSeed returns Config.Seed.
func (w Engine) ConfiguredSeed() int64 { return w.config.Seed }

// SetSeed restarts every random sequence from seed.
func (w Engine) SetSeed(seed Seed) {
	r := &w.randomness
	r.seed = seed
	r.runSource = rand.NewChaCha8(deriveKey("run", seed.Run))
	r.sharedPCG = nil
	if text, ok := strings.CutPrefix(seed.Setup, pcgSeedPrefix); ok {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			r.sharedPCG = rand.NewPCG(uint64(number), 0)
		}
	}
	r.setTick(w.tick)
}

// runSetup calls a system's Setup with a random sequence of its own, so that what it
// generates does not depend on other systems.
func (w *World) runSetup(entry *Entry) {
	r := &w.randomness
	defer func() { r.setupSource, r.inSetup = nil, false }()
	r.inSetup = true
	if r.sharedPCG != nil {
		r.setupSource = r.sharedPCG
	} else {
		r.setupSource = rand.NewChaCha8(deriveKey("setup of "+entry.Name, r.seed.Setup))
	}
	entry.System.Setup(w)
}

// InSetup reports whether a system's Setup is running.
func (w Engine) InSetup() bool { return w.randomness.inSetup }

// WithRunRand calls do with [World.Rand] on the run's sequence, also in Setup. It is for
// code that does not run alike at every start, and would shift the sequence of Setup.
func (w Engine) WithRunRand(do func()) {
	r := &w.randomness
	defer func(source rand.Source) { r.setupSource = source }(r.setupSource)
	r.setupSource = nil
	do()
}

// Rand returns the world's source of randomness. In a system's Setup it gives the same
// sequence at every start of a saved world, except inside Saves.Once and the OnAdd calls
// for existing entities. Elsewhere a saved world never repeats its sequence.
func (w *World) Rand() *rand.Rand {
	w.mustBeSerial("use the world's Rand")
	return w.random
}

// RandFor returns randomness that depends only on the run's seed, the tick and the entity.
func (w *World) RandFor(ref Ref) rand.PCG {
	const odd = 0x9e3779b97f4a7c15 // spreads consecutive refs over the key space
	key := &w.randomness.tickKey
	return *rand.NewPCG(key[0], key[1]^uint64(ref)*odd)
}
