package main

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/throngtest"
)

func TestHealing(t *testing.T) {
	server := throngtest.NewServer(t, throng.Use("healing", &Healing{Amount: 25}))
	ada, bob := server.Join("Ada"), server.Join("Bob")

	if err := ada.Do(heal, Cast{Target: bob.Ref()}); err != nil {
		t.Fatal(err)
	}
	if health, _ := ada.Entities[bob.Ref()].Component[Health](); health.HP() != 75 {
		t.Errorf("Ada sees Bob with %d health, want 75", health.HP())
	}
	if casts := bob.Events(healed); len(casts) != 1 {
		t.Errorf("Bob heard of %d casts, want 1", len(casts))
	}
}
