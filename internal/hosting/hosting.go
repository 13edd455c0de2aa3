// Package hosting defines the protocol between the main world and the hosts of its instances.
package hosting

import (
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// A Host runs instances for the main world. Until it fails, requests and reports are each
// delivered exactly once and in order.
type Host interface {
	Send(Request)
	// Receive returns the reports since its last call. After an error, the host and all its
	// instances count as failed.
	Receive() ([]Report, error)
	Name() string
	Cores() int
}

// A Request is a message from the main world to an instance. Its lists are applied in the order
// of the fields.
type Request struct {
	Instance ecs.Ref        `json:"instance"`
	Open     []OpenRequest  `json:"open"`
	Refs     []ecs.RefRange `json:"refs"`
	Units    []Unit         `json:"units"`
	Calls    []Call         `json:"calls"`
	Notes    []Message      `json:"notes"`
	Close    bool           `json:"close"`
	// Stopping, with Close, says that the server or the host is stopping. The stop timeout
	// then applies in place of the stall limit.
	Stopping bool `json:"stopping"`

	// The remaining fields address the host itself, and are sent with Instance 0.
	StopTimeout time.Duration `json:"stop_timeout"`
	// Release answers [Report.Leaving], once the main world has no instance on the host.
	Release bool `json:"release"`
}

// An OpenRequest holds the parameters for building an instance.
type OpenRequest struct {
	Kind        Kind          `json:"kind"`
	Area        space.Rect    `json:"area"`
	Projected   bool          `json:"projected"`
	NoTransfers bool          `json:"no_transfers"`
	Seed        int64         `json:"seed"`
	StallLimit  time.Duration `json:"stall_limit"`
}

// A Kind is the main world's configuration of one kind of instance.
type Kind struct {
	Name       string   `json:"name"`
	Settings   []string `json:"settings"` // each key=value
	SpawnBurst int      `json:"spawn_burst"`
}

// A Builder returns fresh systems for a kind, configured by its settings.
type Builder func(kind string, settings []string) (ecs.Config, ecs.Schedule, error)

// A Unit is a serialized entity that is migrating between worlds.
type Unit struct {
	Ref ecs.Ref `json:"ref"`
	// Epoch distinguishes successive leases of one unit. It is 0 for a unit that was spawned in
	// the instance.
	Epoch   uint64      `json:"epoch"`
	Fields  []byte      `json:"fields"`
	At      space.Point `json:"at"`
	Home    space.Point `json:"home"` // its position in the main world when it was lent
	Unsaved bool        `json:"unsaved"`
}

// A Call is a player's forwarded command. Its Response has the same ID.
type Call struct {
	ID   uint64   `json:"id"`
	Call ecs.Call `json:"call"`
}

// A Response is the result of a Call. Refusal is empty if the command succeeded.
type Response struct {
	ID      uint64 `json:"id"`
	Refusal string `json:"refusal"`
}

// A Message is an encoded instance.Message.
type Message struct {
	Name    string `json:"name"`
	Payload []byte `json:"payload"`
}

// A Report is the outcome of one of an instance's ticks.
type Report struct {
	Instance  ecs.Ref    `json:"instance"`
	Update    []byte     `json:"update"` // for the mirror, if it is projected
	Answers   []Response `json:"answers"`
	Lost      []Unit     `json:"lost"`
	Returned  []Unit     `json:"returned"`
	Amended   []Unit     `json:"amended"` // new checkpoints of the lent units that remain
	Notes     []Message  `json:"notes"`
	Load      float64    `json:"load"`   // the tick's duration divided by the tick interval
	Panics    int        `json:"panics"` // the total since the instance opened
	WantsRefs bool       `json:"wants_refs"`

	Ended     bool           `json:"ended"`
	Failure   string         `json:"failure"`
	SpareRefs []ecs.RefRange `json:"spare_refs"`
	// Leaving, with Instance 0, means that the host is draining and accepts no new instances.
	Leaving bool `json:"leaving"`
}
