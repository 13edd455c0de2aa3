package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A counterSet counts events by name. It is safe for concurrent use.
type counterSet struct {
	mutex  sync.Mutex
	counts map[string]int
}

// requiredCounters are always in the summary, so that an event which never happened shows as
// 0.
var requiredCounters = []string{
	"ticks", "joins", "drops", "resumes", "teleports", "team changes", "owner changes", "zooms", "stealth changes",
	"slow readers", "reloads", "crossings", "failed instances", "store errors", "restarts", "crashes",
	"panics in Update", "panics in handlers", "panics in timers", "panics in parallel timers", "panics in parallel tasks",
	"panics in jobs", "panics in job callbacks", "panics in OnAdd hooks", "panics in OnRemove hooks", "panics in login hooks",
	"panics in logout hooks", "panics in other hooks",
	"frames", "canaries", "hidden refs", "saves", "confirmed payments",
}

func (t *counterSet) increment(name string) { t.add(name, 1) }

func (t *counterSet) add(name string, n int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

// String lists requiredCounters, and then the others by name.
func (t *counterSet) String() string {
	var parts []string
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(t.counts)), func(name string) bool { return slices.Contains(requiredCounters, name) })
	for _, name := range slices.Concat(requiredCounters, rest) {
		parts = append(parts, fmt.Sprint(t.counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
