// Package node implements the three roles of a cluster: world, gateway and instance host.
//
// The world owns every session. A gateway forwards each client's messages to it, and relays the
// frames back. With cluster.gateway_views, a gateway also computes its cameras' views from a
// mirror (a read-only replica of the world), and handles their view commands.
package node

import (
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/cluster"
)

// A message between a gateway and the world is a sequence of records. A record is one of the
// types below, the gateway's id for a client (or 0), and the payload named in the comment.

// From the gateway.
const (
	upOpen    = iota // the client's address
	upMessage        // the client's message, and the refs in it that are visible to its camera
	upLeave
	upDrop
	upCongested // whether the client's connection is congested
	upSnapshot  // the mirror has missed updates
	upView      // the shape and limit of a camera whose view was revoked
	upInView    // the total number of entities in the gateway's views
)

// From the world.
const (
	downTick       = iota // the tick, and the world's health error summary or ""; ends the batch
	downSettings          // for the mirror and its view systems, each key=value
	downSend              // a message for the client
	downClose             // code, reason
	downView              // the camera's ref, and the refs that the client has; hands the view over
	downRevokeView        // the world takes the view back
	downLook              // the camera shape that gameplay set
	downLimit             // the view limit that gameplay set
	downPins              // the pinned refs
	downChunk             // whether it is compressed, and a chunk of the mirror's snapshot
)

func beginRecord(w *pack.Writer, record, client uint64) *pack.Writer {
	w.Uint(record)
	w.Uint(client)
	return w
}

func writeShape(w *pack.Writer, shape space.Trapezoid) {
	for _, corner := range shape.Corners() {
		mirror.WritePoint(w, corner)
	}
}

func readShape(r *pack.Reader) space.Trapezoid {
	var corners [4]space.Point
	for i := range corners {
		corners[i] = mirror.ReadPoint(r)
	}
	shape, _ := space.NewTrapezoid(corners) // invalid corners give an empty shape
	return shape
}

func componentSchema() cluster.Schema {
	return cluster.SchemaOf(attr.Describe(attr.Components(), attr.Everything))
}
