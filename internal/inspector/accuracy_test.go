package inspector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/instance"
)

type entityResponse struct {
	Point []int32
	Facts []string
	Rows  []struct {
		Depth       int
		Name, Value string
	}
}

// getValues returns the values of the components' own fields, by "Component.field".
func (e entityResponse) getValues() map[string]string {
	values, component := map[string]string{}, ""
	for _, row := range e.Rows {
		switch row.Depth {
		case 0:
			component = row.Name
		case 1:
			values[component+"."+row.Name] = row.Value
		}
	}
	return values
}

func (s testServer) getEntity(ref ecs.Ref) entityResponse {
	s.t.Helper()
	return getJSON[entityResponse](s, fmt.Sprint("entity?ref=", ref))
}

func (s testServer) findRefs(query string) (refs []ecs.Ref) {
	s.t.Helper()
	for _, match := range getJSON[struct{ First []struct{ Ref ecs.Ref } }](s, "find?"+query).First {
		refs = append(refs, match.Ref)
	}
	return refs
}

var smallSiege = throng.Set("world.width=10000", "world.height=10000", "systems.land.objects=0", "systems.alliances.lords=3",
	"systems.battlefields.count=1", "instances.battlefield.systems.combat.enabled=false")

func TestFind_MatchesTheNameThatTheGameShows(t *testing.T) {
	t.Parallel()
	s := serve(t, siege.Game(), smallSiege)
	conn, err := client.Dial(t.Context(), s.URL, client.Options{})
	expect.NoError(t, err)
	defer conn.Close()
	lord := conn.Welcome.You.Ref
	expect.Equal(t, s.findRefs(""), []ecs.Ref{lord}) // although its camera has not looked anywhere
	_, err = conn.Request("enlist", siege.Enlistment{Alliance: 2})
	expect.NoError(t, err)
	expect.WaitUntil(t, "the lord is found", func() bool { return slices.Equal(s.findRefs("name=lord+b1"), []ecs.Ref{lord}) })
	expect.Contains(t, s.get("api/find?name=B1"), `"label":"Lord B1"`)
	expect.Equal(t, s.findRefs("name=B2"), nil)
}

func TestFind_ListsAnExactNameFirst(t *testing.T) {
	t.Parallel()
	s := serve(t, setUp(func(w *ecs.World) {
		for i := range 60 {
			w.Spawn(&components.Player{Name: fmt.Sprint("Ada", i)})
		}
		w.Spawn(&components.Player{Name: "Ada", Account: "lovelace"})
	}))
	refs := s.findRefs("name=ada")
	expect.Equal(t, len(refs), 50)
	expect.Equal(t, refs[0], 61)
	expect.Equal(t, s.findRefs("name=lovelace"), []ecs.Ref{61})
}

func TestEntity_PositionIsWhereTheWalkerIsNow(t *testing.T) {
	t.Parallel()
	s := serve(t, setUp(func(w *ecs.World) {
		for _, goal := range []space.Point{{X: 2000, Y: 7}, {X: 3, Y: 7}} {
			position := components.At(space.Point{Y: 7})
			position.Walk(goal, 10)
			w.Spawn(position)
		}
	}))
	var walker entityResponse
	expect.WaitUntil(t, "the walker has moved", func() bool {
		walker = s.getEntity(1)
		return len(walker.Point) == 2 && walker.Point[0] > 5
	})
	expect.Equal(t, walker.getValues()["Position.x"], fmt.Sprint(walker.Point[0]))
	expect.Equal(t, walker.getValues()["Position.goalX"], "2000")
	expect.Equal(t, walker.getValues()["Position.speed"], "10")
	arrived := s.getEntity(2).getValues()
	expect.Equal(t, arrived["Position.x"], "3")
	expect.Equal(t, arrived["Position.speed"], "0")
}

func TestEntity_FieldsThatAProjectionLacksAreUnavailable(t *testing.T) {
	t.Parallel()
	s := serve(t, siege.Game(), smallSiege)
	const battlefieldArea = "all&area=499,499,1498,1498"
	var army entityResponse
	expect.WaitUntil(t, "an army is projected", func() bool {
		refs := s.findRefs(battlefieldArea)
		if len(refs) < 50 {
			return false
		}
		army = s.getEntity(refs[25])
		return strings.Contains(fmt.Sprint(army.Facts), "a copy")
	})
	values := army.getValues()
	for _, field := range []string{"Army.place", "Army.number", "Army.front", "Position.marching"} {
		expect.Equal(t, field+" is "+values[field], field+" is unavailable")
	}
	expect.Equal(t, values["Position.x"], fmt.Sprint(army.Point[0]))
	expect.Contains(t, values["Army.lord"], "/1")
}

func TestEntity_UnitInAnUnprojectedInstanceIsNotCalledDestroyed(t *testing.T) {
	t.Parallel()
	s := serve(t, throng.Instance("cave", func() []throng.Option { return nil }), setUp(func(w *ecs.World) {
		unit := w.Spawn(components.At(space.Point{}))
		w.Spawn(components.At(space.Point{}), new(components.ViewSet))
		cave, err := instance.Open(w, instance.Plan{Kind: "cave", Area: w.Bounds()})
		expect.NoError(t, err)
		expect.NoError(t, instance.Lend(w, unit, cave, space.Point{}))
	}))
	_, body := s.send("GET api/entity?ref=1")
	expect.Contains(t, body, "is in instance 3")
	expect.Contains(t, s.get("api/why?a=2&b=1"), "is in instance 3")
}

func TestInspector_ViewThatAGatewayKeepsIsUnavailable(t *testing.T) {
	t.Parallel()
	s := serve(t, setUp(func(w *ecs.World) {
		camera := new(components.Camera)
		w.Spawn(camera, new(components.ViewSet))
		w.Spawn(components.At(space.Point{}))
		w.After(0, func() { w.Resource[components.Views]().SetRemote(camera, true) })
	}))
	expect.WaitUntil(t, "the answer is unknown", func() bool { return getJSON[struct{ Unknown bool }](s, "why?a=1&b=2").Unknown })
	viewer := s.getEntity(1)
	expect.Equal(t, viewer.Facts, []string{"a gateway keeps this camera's view"})
	expect.Equal(t, viewer.getValues()["Camera.layer"], "unavailable")
	expect.Equal(t, viewer.getValues()["ViewSet.limit"], "unavailable")
	expect.Contains(t, s.get("api/overview"), `"gateway_views":1`)
	expect.Equal(t, s.findRefs(""), []ecs.Ref{1})
}
