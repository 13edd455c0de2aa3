package bot

import (
	"math/rand/v2"
	"slices"
)

// A Share is one workload of a mix. Weight must be positive, and is relative to the other
// shares' weights.
type Share struct {
	Workload Workload
	Weight   float64
}

// Mix returns a workload that divides its bots among shares, none of which may be a mix. Each
// share's Cast is called separately, so a script's peers are the bots of its own workload. The
// shares are interleaved in login order, so a ramp keeps the proportions.
func Mix(name, doc string, shares ...Share) Workload {
	mix := Workload{Name: name, Doc: doc}
	for _, share := range shares {
		mix.HasHiddenLinks = mix.HasHiddenLinks || share.Workload.HasHiddenLinks
		mix.Settings = append(mix.Settings, share.Workload.Settings...)
	}
	mix.Cast = func(count int, random *rand.Rand) []Script {
		scripts := make([]Script, count)
		for part, indexes := range assignIndexes(count, shares) {
			if len(indexes) == 0 {
				continue
			}
			for i, script := range shares[part].Workload.createScripts(len(indexes), random) {
				if _, nested := script.(mixedScript); nested {
					panic("workload " + name + " mixes a mix: list its shares instead")
				}
				scripts[indexes[i]] = mixedScript{script, indexes}
			}
		}
		return scripts
	}
	return mix
}

// A mixedScript is a script with the indexes of all bots that run the same share of a mix.
type mixedScript struct {
	Script
	indexes []int
}

// assignIndexes distributes count indexes over shares. Each goes to the share that has the
// fewest for its weight.
func assignIndexes(count int, shares []Share) [][]int {
	indexes, filled := make([][]int, len(shares)), make([]float64, len(shares))
	for index := range count {
		for i, share := range shares {
			filled[i] = (float64(len(indexes[i])) + 0.5) / share.Weight
		}
		next := slices.Index(filled, slices.Min(filled))
		indexes[next] = append(indexes[next], index)
	}
	return indexes
}
