package components

import (
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// Camera makes a viewer see what lies in a trapezoid of ground, instead of what is around
// it. A camera is in no other entity's view. An entity has a Camera or a Position: adding
// one removes the other.
//
// Its replicated fields tell the client which settings are in effect.
//
//attr:component 7
//attr:private
type Camera struct {
	attr.Node `attr:"owner,transient"`
	corners   attr.List[int32] `attr:"1"` // x and y of each, if the shape was clamped or the client asked
	layer     uint8            `attr:"2"`
	budget    int32            `attr:"3"`
	clamped   bool             `attr:"4"`

	// The client knows its own shape, so a pan changes none of the replicated fields.
	lookQueue *ecs.Queue // nil until the entity is in a world with views
	world     *ecs.World
	slot      ecs.Slot
	shape     [4]space.Point

	isRemote bool
}

// IsElsewhere reports whether a gateway computes the camera's view. This copy then has
// neither the client's shape nor its layer and budget, so Shape, Layer, Budget and Clamped
// panic.
func (c *Camera) IsElsewhere() bool { return c.isRemote }

// Look points the camera. Clients do this with the look command.
func (c *Camera) Look(shape space.Trapezoid) {
	c.setShape(shape)
	c.setClamped(false)
	c.corners.Clear()
	if c.lookQueue != nil {
		c.world.Engine().Enqueue(c.lookQueue, c.slot)
	}
}

func (c *Camera) setShape(shape space.Trapezoid) {
	for i, corner := range shape.Corners() {
		setUntrackedPoint(&c.Node, &c.shape[i], corner)
	}
}

// SendCorners replicates the corners of the last Look to the client.
func (c *Camera) SendCorners() {
	c.corners.Clear()
	for _, corner := range c.shape {
		c.corners.Append(corner.X, corner.Y)
	}
}

// Clamp replaces a shape that is too large, and sends the new corners to the client. The
// camera system calls it.
func (c *Camera) Clamp(shape space.Trapezoid) {
	c.setShape(shape)
	c.setClamped(true)
	c.SendCorners()
}

// SetLayerAndBudget sets the layer and budget that are replicated to the client. The camera
// system calls it.
func (c *Camera) SetLayerAndBudget(layer, budget int) {
	c.setLayer(uint8(layer))
	c.setBudget(int32(budget))
}

// Shape returns the ground that the camera shows, which is empty until it looks.
// In a client's copy it is empty unless the corners were sent.
func (c *Camera) Shape() space.Trapezoid {
	c.requireLocal()
	return c.currentShape()
}

func (c *Camera) currentShape() space.Trapezoid {
	corners := c.shape
	for i := range min(c.corners.Len()/2, len(corners)) {
		corners[i] = space.Point{X: c.corners.At(2 * i), Y: c.corners.At(2*i + 1)}
	}
	shape, _ := space.NewTrapezoid(corners)
	return shape
}

// Layer returns the zoom layer, from 1 for the nearest to 3, or 0 until the camera looks.
func (c *Camera) Layer() int {
	c.requireLocal()
	return int(c.layer)
}

// Budget returns the maximum number of entities that the client is sent, its own included.
func (c *Camera) Budget() int {
	c.requireLocal()
	return int(c.budget)
}

// Clamped reports whether the last look was too large, and was shrunk.
func (c *Camera) Clamped() bool {
	c.requireLocal()
	return c.clamped
}
