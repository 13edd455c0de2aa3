// Package expect holds the assertions that Throng's tests share.
package expect

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// T is the part of testing.T that assertions need.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Equal fails unless the values are deeply equal.
func Equal[V any](t T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// True fails with the formatted message unless condition is true.
func True(t T, condition bool, format string, args ...any) {
	t.Helper()
	if !condition {
		t.Fatalf(format, args...)
	}
}

// NoError fails if err is not nil.
func NoError(t T, err error) {
	t.Helper()
	True(t, err == nil, "unexpected error: %v", err)
}

// Contains fails unless text contains every one of parts.
func Contains(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		True(t, strings.Contains(text, part), "%q is not in:\n%s", part, text)
	}
}

// Error fails unless err is not nil and its message contains every one of parts.
func Error(t T, err error, parts ...string) {
	t.Helper()
	True(t, err != nil, "no error, want one with %q", parts)
	Contains(t, err.Error(), parts...)
}

// Panic fails unless do panics with a message that contains part.
func Panic(t T, part string, do func()) {
	t.Helper()
	defer func() {
		t.Helper()
		cause := recover()
		True(t, cause != nil, "no panic, want one with %q", part)
		Contains(t, fmt.Sprint(cause), part)
	}()
	do()
}

// WaitUntil polls condition, and fails if it is still false after 30 seconds, which allows for
// a slow machine. what describes the condition in the failure message.
func WaitUntil(t T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// SkipUnderRace skips a test that counts allocations: the race detector makes
// sync.Pool drop what it is given.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("allocations cannot be counted under the race detector")
	}
}

// NoAllocs fails if do allocates after one warm-up call.
func NoAllocs(t *testing.T, do func()) {
	t.Helper()
	SkipUnderRace(t)
	allocs := testing.AllocsPerRun(100, do)
	True(t, allocs == 0, "%v allocations a run, want none", allocs)
}

// FlatMemory fails if the live heap grows by as much as two bytes a step, after a warm-up.
func FlatMemory(t T, steps int, step func(i int)) {
	t.Helper()
	live := func(first, end int) int64 {
		for i := first; i < end; i++ {
			step(i)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	warm := live(0, steps/4)
	growth := live(steps/4, steps/4+steps) - warm
	runtime.KeepAlive(step)
	True(t, growth < 2*int64(steps), "the heap grew by %d bytes in %d steps", growth, steps)
}
