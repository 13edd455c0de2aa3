package throngtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/throngtest"
)

// panickingT turns a test's failure into a panic, for tests that expect one.
type panickingT struct{}

func (panickingT) Helper() {}

func (panickingT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// A silentStore never answers a login.
type silentStore struct{ components.PersistenceBackend }

func (silentStore) LoadPlayer(string, func(ecs.Ref, error)) {}

func TestLogin_FailsTheTestWithoutAnAnswer(t *testing.T) {
	server := throngtest.NewServer(panickingT{})
	ada := server.Join("Ada")
	ada.Leave()
	server.Step()
	server.World.Resource[components.Saves]().Use(silentStore{})
	expect.Panic(t, "neither welcomed nor refused", func() { server.Login(client.Options{Token: ada.Welcome.You.Token}) })
}

func TestOracle_FailsAClientThatHoldsEntitiesWithoutAViewSet(t *testing.T) {
	server := throngtest.NewServer(panickingT{})
	players := server.JoinAt(space.Point{}, space.Point{X: 10})
	ada, bobEntity := players[0], players[1].Self()
	server.World.Remove[components.ViewSet](ada.Ref())
	server.Run(3 * time.Second)
	expect.True(t, players[1].Entities[ada.Ref()] != nil, "a player without a ViewSet is no longer seen")
	ada.Entities[bobEntity.Ref] = bobEntity
	expect.Panic(t, "although it has no ViewSet", server.Step)
}

func TestOracle_WorksOutStealthItself(t *testing.T) {
	// The injected fault keeps the stealth system from being notified of the change.
	var stealth *components.Stealth
	server := throngtest.NewServer(panickingT{}, throng.Use("rogue", ecs.SetupFunc(func(w *ecs.World) {
		stealth = new(components.Stealth)
		w.Spawn(components.At(space.Point{X: 10}), stealth)
	})))
	server.JoinAt(space.Point{})
	server.Step()
	attr.WithoutNotify(&stealth.Node, func() { stealth.SetCloaked(true) })
	expect.Panic(t, "is hidden from it: false, want true", server.Step)
}
