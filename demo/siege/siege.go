// Package siege is a whole strategy game on Throng's public API: four alliances
// fight over one field of a large map, and in timed battlefields around it, and every
// player is a camera above them.
package siege

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

//go:generate go tool attrgen

// Metre is in world units.
const Metre = 10

// Game returns the siege, with fresh systems.
func Game() throng.Option {
	return throng.Game("siege",
		throng.Set(
			"world.width=50000", "world.height=50000", "systems.region.size=100",
			"systems.camera.ground_size=1200", "systems.camera.battlefield_size=3000", "systems.camera.realm_size=15000",
			"cluster.gateway_views=true",
		),
		throng.Use("land", &Land{Objects: 500_000}),
		throng.Use("alliances", &Alliances{Lords: lordsPerAlliance, ExtraLords: 500}),
		throng.Use("orders", new(Orders), ecs.Needs("alliances")),
		throng.Use("combat", &Combat{Damage: defaultDamage}, ecs.Needs("region")),
		throng.Use("tactics", new(Tactics), ecs.Needs("region")),
		throng.Use("battlefields", &Battlefields{Count: battlefieldCount, Round: 5 * time.Minute}, ecs.Needs("alliances", "instances")),
		throng.Instance("battlefield", battlefieldOptions),
		throng.Page(page, "page"),
		throng.Bots(Spectators, Skirmishers, NineCells),
	)
}

const defaultDamage = 150

// battlefieldOptions returns the systems of a battlefield instance, which are the same
// types as the main world's.
func battlefieldOptions() []throng.Option {
	return []throng.Option{
		throng.Set("systems.region.size=100", "systems.pathfinding.workers=1"),
		throng.Use("land", new(Land)),
		throng.Use("owners", ecs.SetupFunc(handleOwnerChanges)),
		throng.Use("orders", new(Orders)),
		throng.Use("combat", &Combat{Damage: defaultDamage}, ecs.Needs("region")),
		throng.Use("tactics", new(Tactics), ecs.Needs("region")),
	}
}

// Field returns where the armies fight: at most 200 m square, in the middle of a map.
func Field(world space.Rect) space.Rect {
	const half = 100 * Metre
	x, y := world.Center().X, world.Center().Y
	return space.Rect{Min: world.Clamp(space.Point{X: x - half, Y: y - half}), Max: world.Clamp(space.Point{X: x + half, Y: y + half})}
}

// campPositions returns each alliance's retreat point, which is a corner of the field.
func campPositions(world space.Rect) [allianceCount]space.Point {
	field := Field(world)
	return [...]space.Point{field.Min, {X: field.Max.X, Y: field.Min.Y}, field.Max, {X: field.Min.X, Y: field.Max.Y}}
}

// reportIfIgnored explains a setting that only the creation of a world reads. It returns
// nil if the configured value is the one in force.
func reportIfIgnored(key string, configured, effective int) map[string]string {
	if configured == effective {
		return nil
	}
	return map[string]string{key: fmt.Sprintf("it applies only to a new world, and this one was created with %d; to create one, choose another --data", effective)}
}

func randomPoint(random *rand.Rand, area space.Rect) space.Point {
	return space.Point{X: area.Min.X + random.Int32N(area.Max.X-area.Min.X+1), Y: area.Min.Y + random.Int32N(area.Max.Y-area.Min.Y+1)}
}
