// Package systems lists Throng's built-in systems. Each has its own package and communicates with
// the others only through components and resources.
package systems

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/broadcast"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/instance"
	"github.com/throng-go/throng/systems/lod"
	"github.com/throng-go/throng/systems/movement"
	"github.com/throng-go/throng/systems/pathfinding"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/region"
	"github.com/throng-go/throng/systems/stealth"
	"github.com/throng-go/throng/systems/terrain"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/systems/vision"
)

// ForInstance returns the built-in systems of an instance, which has no views and no store.
func ForInstance() ecs.Schedule {
	return selectSystems("terrain", "pathfinding", "movement", "region", "stealth")
}

// ForGateway returns the built-in systems with which a gateway maintains cameras' views.
func ForGateway() ecs.Schedule { return selectSystems("camera", "viewcommit", "lod", "broadcast") }

// selectSystems returns the named built-in systems, scheduled in the order of names.
func selectSystems(names ...string) (schedule ecs.Schedule) {
	builtIn := BuiltIn()
	for i, name := range names {
		schedule = append(schedule, ecs.NewEntry(name, builtIn.Find(name).System, ecs.After(names[min(i, 1):i]...)))
	}
	return schedule
}

// BuiltIn returns new instances of the built-in systems with their default settings, in execution
// order. A game's systems are inserted after the first, terrain, so that the map is loaded when
// their Setup runs.
func BuiltIn() ecs.Schedule {
	return ecs.Schedule{
		ecs.NewEntry("terrain", terrain.New()),
		ecs.NewEntry("instances", instance.New()),
		ecs.NewEntry("pathfinding", pathfinding.New(), ecs.After("instances")),
		ecs.NewEntry("movement", new(movement.System), ecs.After("pathfinding")),
		ecs.NewEntry("region", region.New(), ecs.After("movement")),
		ecs.NewEntry("stealth", new(stealth.System), ecs.After("region")),
		ecs.NewEntry("camera", camera.New(), ecs.After("stealth")),
		ecs.NewEntry("vision", vision.New(), ecs.After("region", "camera"), ecs.Needs("region")),
		ecs.NewEntry("viewcommit", new(viewcommit.System), ecs.After("vision")),
		ecs.NewEntry("lod", new(lod.System), ecs.After("viewcommit")),
		ecs.NewEntry("broadcast", broadcast.New(), ecs.After("lod")),
		ecs.NewEntry("persist", persist.New(), ecs.After("broadcast")),
	}
}
