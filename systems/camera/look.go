package camera

import (
	"errors"
	"math"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// Look is the command with which a client sets the area of ground that its camera shows.
var Look = ecs.NewCommand[LookRequest]("look", ecs.PerSecond(30))

// LookRequest holds the x and y of four corners, in order around the shape.
type LookRequest struct {
	Corners [4][2]float64 `json:"corners"`
	// Echo requests that the effective corners be replicated back in the Camera component.
	Echo bool `json:"echo"`
}

// LookAt returns a LookRequest for corners, with Echo set.
func LookAt(corners [4]space.Point) LookRequest {
	request := LookRequest{Echo: true}
	for i, corner := range corners {
		request.Corners[i] = [2]float64{float64(corner.X), float64(corner.Y)}
	}
	return request
}

func handleLooks(w *ecs.World) {
	roundToInt32 := func(v float64) int32 { return int32(math.Round(min(max(v, math.MinInt32), math.MaxInt32))) }
	Look.Handle(w, func(from ecs.Ref, request LookRequest) error {
		camera, ok := w.Get[components.Camera](from)
		if !ok {
			return errors.New("you have no camera")
		}
		var corners [4]space.Point
		for i, corner := range request.Corners {
			corners[i] = space.Point{X: roundToInt32(corner[0]), Y: roundToInt32(corner[1])}
		}
		shape, err := space.NewTrapezoid(corners)
		if err != nil {
			return err
		}
		camera.Look(shape)
		if request.Echo {
			camera.SendCorners()
		}
		return nil
	})
}
