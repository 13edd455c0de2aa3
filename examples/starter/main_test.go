package main

import (
	"testing"
	"time"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/throngtest"
)

func TestOthersSeeAWalk(t *testing.T) {
	server := throngtest.NewServer(t, game()) // in memory, on a manual clock
	ada, bob := server.Join("Ada"), server.Join("Bob")

	goal := ada.Point(ada.Self())
	goal.X += 100
	if err := ada.Do(walk, goal); err != nil {
		t.Fatal(err)
	}
	server.Run(time.Second)

	seen := bob.Entities[ada.Ref()]
	if walker, _ := seen.Component[Walker](); seen.Path.To != goal || walker.Walks() != 1 {
		t.Errorf("Bob sees Ada bound for %v after %d walks, want %v after 1", seen.Path.To, walker.Walks(), goal)
	}
	if ada.Do(walk, space.Point{X: -1}) == nil {
		t.Error("Ada walked off the map")
	}
}
