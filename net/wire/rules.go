package wire

import (
	"math"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/pack"
)

// ViewRules are the interest management settings for avatars. They are a world resource that
// the view systems fill in and share, and clients receive them to size their own tables.
type ViewRules struct {
	Active      bool  `json:"active"` // false if a system is off, so that nobody sees anyone else
	Radius      int32 `json:"radius"`
	Cap         int   `json:"cap"`
	NearExtra   int   `json:"near_extra"`
	CaptainCap  int   `json:"captain_cap"`
	HardCap     int   `json:"hard_cap"`
	MaxStalls   int   `json:"max_stalls"`
	Admissions  int   `json:"admissions"`
	SearchTicks int   `json:"search_ticks"`
	Layered     bool  `json:"layered"` // false if everything is sent in full detail
}

// ViewMargin is the hysteresis factor: an entity must pass this multiple of a boundary's
// distance to count as outside, so that one on the boundary does not flicker.
const ViewMargin = 1.1

// LeaveRadius returns the distance past which a link ends.
func (r *ViewRules) LeaveRadius() float64 { return ViewMargin * float64(r.Radius) }

// LayerRadius returns the outer radius of layer 1 or 2. That of layer 1 also bounds the
// extra links that NearExtra allows.
func (r *ViewRules) LayerRadius(layer int) float64 { return float64(r.Radius) * float64(layer) / 3 }

// GuaranteedLinks returns the minimum number of proximity links that a viewer in a crowd
// gets.
func (r *ViewRules) GuaranteedLinks() int { return int(math.Ceil(0.9 * float64(r.Cap))) }

// CameraRules are the interest management settings for cameras. Like ViewRules, they are a
// world resource.
type CameraRules struct {
	// Sizes holds the largest space.Trapezoid.Size on each layer. They are zero if
	// the camera system is off.
	Sizes        [3]int32 `json:"sizes"`
	Margin       float64  `json:"margin"` // as a fraction of the size
	Budget       int      `json:"budget"`
	MaxBudget    int      `json:"max_budget"`
	RefreshTicks int      `json:"refresh_ticks"`
}

// Layer returns the layer of detail for a camera of the given size. previous is its current
// layer, or 0. It keeps that layer until size exceeds the layer's maximum by ViewMargin.
func (r *CameraRules) Layer(size float64, previous int) int {
	for layer := 1; layer < len(r.Sizes); layer++ {
		maxSize := float64(r.Sizes[layer-1])
		if size <= maxSize || layer == previous && size <= ViewMargin*maxSize {
			return layer
		}
	}
	return len(r.Sizes)
}

// EventWindow is the period to which a client's event budget applies.
const EventWindow = time.Second / 2

// EventRules are the settings for events. Like ViewRules, they are a world resource.
type EventRules struct {
	Budget    int `json:"budget"`
	MaxBudget int `json:"max_budget"`
}

// RulesEvent names the event that brings new [Rules] after the server's config has changed.
const RulesEvent = "throng.rules"

// Rules are the parts of a [Game] that can change while a client is connected.
type Rules struct {
	View   ViewRules   `json:"view"`
	Camera CameraRules `json:"camera"`
	Events EventRules  `json:"events"`
}

// RulesOf returns the current rules of w.
func RulesOf(w *ecs.World) Rules {
	return Rules{*w.Resource[ViewRules](), *w.Resource[CameraRules](), *w.Resource[EventRules]()}
}

// Event encodes the rules for [FrameBuilder.Event].
func (r Rules) Event() []byte {
	var w pack.Writer
	w.String(RulesEvent)
	_ = w.Value(r) // plain data always encodes
	return w.Buf
}
