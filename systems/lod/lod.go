// Package lod selects each link's layer (level of detail): by distance for an avatar, and by zoom
// for a camera.
package lod

import (
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/roundrobin"
)

// System is the built-in "lod" system. While it is disabled, everything is sent in full detail.
type System struct {
	table        *links.Table
	isEnabled    bool
	prefetchSink links.Link // keeps prefetch reads from being optimized away
	// thresholds holds, for each link State, the squared distances at which layers 1 and 2 end.
	// For hysteresis, a layer that the client already has extends farther by wire.ViewMargin.
	thresholds [links.StateCount][2]int64
	// stableRanges holds, for each link State, the squared distances at which a proximity link
	// keeps its layer.
	stableRanges [links.StateCount]distanceRange

	positionChanges *components.PositionChanges
	schedule        roundrobin.Schedule // of avatars
	settledAt       int64               // the tick by which every avatar has been checked since the last movement
}

// Setup implements ecs.System.
func (s *System) Setup(w *ecs.World) {
	s.table = &w.Resource[components.Views]().Table
	s.positionChanges, s.schedule = w.Resource[components.PositionChanges](), roundrobin.New(w.Ticks(refreshInterval))
	s.Reconfigure(w)
}

// Update implements ecs.Updater. It sets the layer of both half-edges of each new link, of every
// link of each camera that zoomed in this tick, and of each avatar's links once per
// refreshInterval.
func (s *System) Update(w *ecs.World) {
	for _, zoom := range s.table.LayerChanges {
		s.setCameraLayer(zoom.Slot, zoom.Layer)
	}
	const batch = 64
	for changed := range slices.Chunk(s.table.Changed, batch) {
		s.table.PrefetchHalfEdges(changed)
		points := w.Grid().Points()
		for _, half := range changed {
			s.updateLinkLayers(half, points)
		}
	}
	s.refreshDueAvatars(w)
}

func (s *System) setCameraLayer(slot ecs.Slot, layer int) {
	set := &s.table.Sets[slot]
	if !set.OneWay { // a game's system removed the Camera after it zoomed
		return
	}
	s.table.UnpackAll(slot)
	set.Layer = uint8(layer)
	for index, link := range set.Links {
		set.Links[index] = link.WithLayer(layer)
	}
}

func (s *System) updateLinkLayers(half links.HalfEdge, points []space.Point) {
	own := &s.table.Sets[half.Slot]
	link := own.Peek(half.Index)
	if link.Peer() == 0 || own.OneWay {
		return
	}
	other, distance := &s.table.Sets[link.Peer()].Links[link.ReverseIndex()], points[half.Slot].DistanceSquared(points[link.Peer()])
	own.Links[half.Index], *other = s.selectLayer(link, distance), s.selectLayer(*other, distance)
}

// selectLayer returns link with the layer for distance, which is squared. A forced link is always
// on layer 1. It does not branch on distance, because that would be mispredicted.
func (s *System) selectLayer(link links.Link, distance int64) links.Link {
	if link&(links.Forced|links.ForcedByPeer) != 0 {
		distance = 0
	}
	thresholds := &s.thresholds[link.State()]
	return link.WithLayer(int(1 - (thresholds[0]-distance)>>63 - (thresholds[1]-distance)>>63))
}
