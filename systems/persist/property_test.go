package persist_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/systems/persist"
)

// A state is what a restart should load: entities by ref, and players by id.
type state map[any]string

var savedFields fixture.TagFilter = func(tag attr.Tag) bool { return tag != attr.Transient }

// describeEntity reads an entity through its getters, and not through any encoder.
func describeEntity(w *ecs.World, ref ecs.Ref) (text string) {
	if w.Has[components.Unsaved](ref) {
		return ""
	}
	if army, ok := w.Get[fixture.Army](ref); ok {
		text += fmt.Sprint(savedFields.Army(army))
	}
	if position, ok := w.Get[components.Position](ref); ok {
		text += fmt.Sprint(" at ", position.Point())
	}
	if w.Has[fixture.Flag](ref) {
		text += " flagged"
	}
	return text
}

var ids = []string{"a", "ab", "c"}

type simulation struct {
	*testRun
	disk           *faulty.Disk
	random         *rand.Rand
	editor         fixture.Editor
	avatars        map[ecs.Ref]string
	offline        state
	history        []state // at the end of each tick
	confirmedIndex int     // the index in history of the last state that a commit confirmed
	usedRefs       map[ecs.Ref]bool
}

func (s *simulation) captureState() state {
	now := maps.Clone(s.offline)
	for ref := range s.All() {
		if id, isAvatar := s.avatars[ref]; isAvatar {
			now[id] = fmt.Sprint(ref, describeEntity(s.World, ref))
		} else if text := describeEntity(s.World, ref); text != "" {
			now[ref] = text
		}
	}
	return now
}

func (s *simulation) randomPoint() space.Point {
	return space.Point{X: s.random.Int32N(2200) - 50, Y: s.random.Int32N(1500)}
}

func (s *simulation) spawn() ecs.Ref {
	ref := s.Spawn(new(fixture.Army), components.At(space.Point{X: 5, Y: 5}))
	expect.True(s.t, !s.usedRefs[ref], "ref %d is used twice", ref)
	s.usedRefs[ref] = true
	return ref
}

func toggle[T any](s *simulation, ref ecs.Ref) {
	if !s.Remove[T](ref) {
		expect.NoError(s.t, s.Add(ref, new(T)))
	}
}

func (s *simulation) login(id string) {
	s.LoadPlayer(id, func(avatar ecs.Ref, err error) {
		if err != nil || s.avatars[avatar] == id {
			return
		}
		if avatar != 0 {
			expect.Equal(s.t, fmt.Sprint(avatar, describeEntity(s.World, avatar)), s.offline[id])
		} else {
			expect.Equal(s.t, s.offline[id], "")
			avatar = s.spawn()
		}
		s.BindPlayer(id, false, avatar)
		s.avatars[avatar] = id
		delete(s.offline, id)
	})
}

func (s *simulation) runRandomAction() {
	all := slices.Sorted(s.All())
	if len(all) == 0 {
		s.spawn()
		return
	}
	ref := all[s.random.IntN(len(all))]
	id, isAvatar := s.avatars[ref]
	army, hasArmy := s.Get[fixture.Army](ref)
	position, hasPosition := s.Get[components.Position](ref)
	switch roll := s.random.IntN(24); {
	case roll == 0:
		s.spawn()
	case roll == 1:
		s.Destroy(ref)
		delete(s.avatars, ref)
	case roll == 2:
		toggle[fixture.Army](s, ref)
	case roll == 3:
		toggle[fixture.Flag](s, ref)
	case roll == 4 && !isAvatar:
		toggle[components.Unsaved](s, ref)
	case roll == 5:
		toggle[components.Position](s, ref)
	case roll <= 7:
		s.login(ids[s.random.IntN(len(ids))])
	case roll <= 10 && isAvatar:
		s.offline[id] = fmt.Sprint(ref, describeEntity(s.World, ref))
		s.UnloadPlayer(ref)
		delete(s.avatars, ref)
	case roll == 11 && hasPosition:
		position.Walk(s.randomPoint(), s.random.Int32N(900))
	case roll == 12 && hasPosition:
		position.Teleport(s.Bounds().Clamp(s.randomPoint()))
	case roll == 13:
		tick := len(s.history)
		s.Commit(func() { s.confirmedIndex = max(s.confirmedIndex, tick) })
	case hasArmy:
		for range 1 + s.random.IntN(12) {
			s.editor.Edit(army)
		}
	}
}

// restart simulates a crash, starts a new run from the disk's content, and returns that content.
func (s *simulation) restart() state {
	s.disk = s.disk.Clone()
	probe := startRun(s.t, s.disk.Clone())
	found, away := state{}, state{}
	for ref := range probe.All() {
		found[ref] = describeEntity(probe.World, ref)
	}
	for _, id := range ids {
		if avatar := probe.mustLoadPlayer(id); avatar != 0 {
			away[id] = fmt.Sprint(avatar, describeEntity(probe.World, avatar))
		}
	}
	maps.Copy(found, away)
	s.testRun = startRun(s.t, s.disk, withSettings(func(p *persist.System) { p.FoldPercent = 10 }))
	s.avatars, s.offline = map[ecs.Ref]string{}, away
	return found
}

func TestSave_StoreAlwaysHoldsTheEndOfSomeTick(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		s := &simulation{testRun: &testRun{t: t}, disk: faulty.NewDisk(), random: random, editor: fixture.Editor{Rand: random}, usedRefs: map[ecs.Ref]bool{}}
		found := s.restart()
		for range 3 {
			s.history, s.confirmedIndex = []state{found}, 0
			healthyFor := 0
			for range 10 + random.IntN(50) {
				if random.IntN(12) == 0 {
					s.disk.Set(func() { s.disk.Down, s.disk.DropAcks = random.IntN(4) == 0, random.IntN(4) == 0 })
				}
				healthyFor++
				if s.disk.Down || s.disk.DropAcks {
					healthyFor = 0
				}
				s.Engine().Step(func() {
					for range random.IntN(8) {
						s.runRandomAction()
					}
				})
				s.history = append(s.history, s.captureState())
			}
			oldest := s.confirmedIndex
			if second := s.TickRate(); healthyFor > 2*second {
				oldest = max(oldest, len(s.history)-1-second)
			}
			if healthyFor > 0 && random.IntN(3) == 0 {
				expect.NoError(t, s.Close())
				oldest = len(s.history) - 1
			}
			found = s.restart()
			if !slices.ContainsFunc(s.history[oldest:], func(was state) bool { return maps.Equal(was, found) }) {
				t.Fatalf("the store holds\n%v\nwhich was not so after any tick from %d on, such as the last:\n%v", found, oldest, s.history[len(s.history)-1])
			}
		}
	})
}
