package inspector

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/wire"
)

// A trafficSampler estimates the share of sent bytes in each category by decoding the frames
// of a few clients. Counting while frames are built would slow every tick, even with no
// inspector open.
type trafficSampler struct {
	world     *ecs.World
	hub       *net.Hub
	tickMutex sync.Locker

	reportMutex sync.Mutex
	bytes       map[category]float64 // exponentially decayed totals
	last        trafficReport
	at          time.Time
	frame       wire.Frame
	spare       []byte

	captureMutex sync.Mutex
	captured     []byte // concatenated frames since the last report
}

// A category is a kind of traffic that bytes are attributed to.
type category struct {
	Kind string `json:"kind"` // component, event or protocol
	Name string `json:"name"`
}

type share struct {
	category
	Share float64 `json:"share"`
}

type trafficReport struct {
	Clients int     `json:"clients"` // that are sampled at a time
	Shares  []share `json:"shares"`
}

func newTrafficSampler(w *ecs.World, hub *net.Hub, tickMutex sync.Locker) *trafficSampler {
	return &trafficSampler{world: w, hub: hub, tickMutex: tickMutex, bytes: map[category]float64{}}
}

// report adds the frames captured since the last call to the totals, and taps another set of
// clients for the next call.
func (s *trafficSampler) report() trafficReport {
	const period, tapDuration, decayFactor = time.Second * 9 / 10, 3 * time.Second, 0.85
	s.reportMutex.Lock()
	defer s.reportMutex.Unlock()
	if time.Since(s.at) < period { // cached, so that any number of pages cost as much as one
		return s.last
	}
	s.tickMutex.Lock()
	s.last = trafficReport{Clients: s.hub.Tap(min(max(s.hub.Players()/200, 4), 32), s.world.Ticks(tapDuration), s.captureFrame), Shares: []share{}}
	s.captured, s.spare = s.spare[:0], s.captured
	s.tickMutex.Unlock()

	if time.Since(s.at) > 10*tapDuration || s.last.Clients == 0 { // the totals are stale, or nobody is connected
		clear(s.bytes)
		s.spare = nil
	}
	s.at = time.Now()
	for key := range s.bytes {
		s.bytes[key] *= decayFactor
		if s.bytes[key] < 0.01 {
			delete(s.bytes, key)
		}
	}
	var frames pack.Reader
	for frames.Reset(s.spare); frames.More() && frames.Err() == nil; {
		s.attributeFrame(frames.Skip(maxDepth))
	}
	total := 0.0
	for _, bytes := range s.bytes {
		total += bytes
	}
	for key, bytes := range s.bytes {
		if bytes > 0 {
			s.last.Shares = append(s.last.Shares, share{key, bytes / total})
		}
	}
	slices.SortFunc(s.last.Shares, func(a, b share) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	return s.last
}

func (s *trafficSampler) captureFrame(frame []byte) {
	const maxCapturedBytes = 4 << 20
	s.captureMutex.Lock()
	defer s.captureMutex.Unlock()
	if len(s.captured) < maxCapturedBytes {
		s.captured = append(s.captured, frame...)
	}
}

const maxDepth = 2*attr.MaxDepth + 4

// sectionCategories names the protocol category of each section of a frame. Component and
// event bytes are moved out of these afterwards.
var sectionCategories = [...]string{"leaves", "entries", "layer changes", "movement", "refs of changes", "movement", "framing", "replies"}

// attributeFrame attributes each byte of message to exactly one category.
func (s *trafficSampler) attributeFrame(message []byte) {
	if s.frame.Decode(message) != nil {
		return
	}
	move := func(bytes int, from string, to category) {
		s.bytes[category{"protocol", from}] -= float64(bytes)
		s.bytes[to] += float64(bytes)
	}
	var r pack.Reader
	r.Reset(message)
	used := r.Array() - 1
	r.SkipValues(1)
	s.bytes[category{"protocol", "framing"}] += float64(len(message))
	for _, name := range sectionCategories[:min(used, len(sectionCategories))] {
		if section := r.Skip(maxDepth); len(section) > 1 {
			move(len(section), "framing", category{"protocol", name})
		}
	}
	fields := func(encoded []byte, section string) {
		r.Reset(encoded)
		items := r.Array()
		r.SkipValues(items % 2) // the nil that starts a replacement
		for range items / 2 {
			number := int(r.Int(32))
			move(len(r.Skip(maxDepth)), section, category{"component", componentName(number)})
		}
	}
	for _, entry := range s.frame.Entries {
		fields(entry.Fields, "entries")
	}
	for _, change := range s.frame.Changes {
		fields(change.Fields, "refs of changes")
	}
	for _, event := range s.frame.Events {
		move(1+len(event.Name)+len(event.Payload), "framing", category{"event", event.Name})
	}
}

func componentName(number int) string {
	if t := attr.Component(number); t != nil {
		return t.Name
	}
	return fmt.Sprint(number)
}
