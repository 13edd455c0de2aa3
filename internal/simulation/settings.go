package simulation

import (
	"fmt"
	"maps"
	"slices"
)

// The values that each setting may have. They are small, so that a few dozen pawns reach every limit.
var (
	fixedSettings = map[string][]any{
		"world.width": {400, 1000, 1500}, "world.height": {300, 1000}, "world.tick_rate": {10, 10, 4, 15},
		"login.resume_grace":              {"0s", "500ms", "30s"},
		"instances.pit.world.tick_rate":   {10, 3, 25},
		"instances.pit.world.spawn_burst": {30, 1000},
		"systems.persist.max_lag":         {"1h"}, // these two use wall-clock time, so they must never expire
		"systems.instances.stall_limit":   {"1h"},
	}
	liveSettings = map[string][]any{
		"systems.vision.radius": {90, 300, 600}, "systems.vision.cap": {0, 2, 5, 12}, "systems.vision.near_extra": {0, 2},
		"systems.vision.hard_cap": {30, 512}, "systems.vision.admissions": {2, 50}, "systems.vision.search_interval": {"100ms", "700ms"},
		"systems.region.size":        {37, 200, 2048},
		"systems.camera.ground_size": {150, 400}, "systems.camera.battlefield_size": {500, 800}, "systems.camera.realm_size": {900, 1500},
		"systems.camera.budget": {1, 6, 25}, "systems.camera.margin": {0, 0.3}, "systems.camera.refresh_interval": {"100ms", "1s"},
		"systems.broadcast.events": {2, 5, 50}, "systems.broadcast.entry_bytes_per_second": {600, 40_000},
		"systems.persist.interval": {"100ms", "500ms"}, "systems.persist.fold_percent": {5, 100},
	}
	optionalSystems = []string{"pathfinding", "movement", "region", "stealth", "camera", "vision", "viewcommit", "lod", "broadcast"}
)

func enabledKey(system string) string { return "systems." + system + ".enabled" }

func (s *simulation) chooseSettings() {
	s.settings = map[string]any{"world.seed": s.seed, "world.workers": s.workers, "instances.pit.world.workers": s.workers}
	for _, choices := range []map[string][]any{fixedSettings, liveSettings} {
		for _, key := range slices.Sorted(maps.Keys(choices)) {
			s.settings[key] = pick(s.random, choices[key]...)
		}
	}
}

func formatOverrides(settings map[string]any) (all []string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		all = append(all, fmt.Sprint(key, "=", settings[key]))
	}
	return all
}

func (s *simulation) changeConfig() {
	switch {
	case s.oneIn(20):
		key := pick(s.random, slices.Sorted(maps.Keys(liveSettings))...)
		s.reload(map[string]any{key: pick(s.random, liveSettings[key]...)})
	case s.oneIn(40):
		changes := map[string]any{enabledKey(pick(s.random, optionalSystems...)): false}
		if _, off := changes[enabledKey("region")]; off { // vision depends on region
			changes[enabledKey("vision")] = false
		}
		s.reload(changes)
	case s.oneIn(5):
		s.enableAllSystems()
	}
}

func (s *simulation) enableAllSystems() {
	changes := map[string]any{}
	for _, system := range optionalSystems {
		if s.server.World.IsOff(system) {
			changes[enabledKey(system)] = true
		}
	}
	if len(changes) > 0 {
		s.reload(changes)
	}
}

// reload applies changes to the running server, and keeps them for the next start.
func (s *simulation) reload(changes map[string]any) {
	s.tracef("reload %v", changes)
	s.counters.increment("reloads")
	maps.Copy(s.settings, changes)
	s.server.Set(formatOverrides(changes)...)
}
