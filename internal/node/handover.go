package node

import (
	"iter"
	"maps"
	"slices"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/wire"
)

// A viewOwner identifies the process that computes a client's view.
type viewOwner uint8

const (
	ownerWorld viewOwner = iota
	ownerGateway
	ownerNone // for the tick between the gateway's last frame and the world's first
)

// handover moves cameras' views between the world and the gateways.
//
// A view belongs on the client's gateway while the entity has a Camera and a ViewSet, and
// allowed is true. Hooks add a client to dirtyClients when that may have changed. To hand a view
// over, the world removes the entity's wire.Recipient and sends the refs that the client already
// has; it then forwards gameplay's changes to the shape, limit and pins. To revoke a view, it
// sends downRevokeView and restores the Recipient one tick later, so that the two owners never
// send a frame for the same tick.
type handover struct {
	world        *ecs.World
	views        *components.Views
	ranking      *components.Ranking
	changedViews iter.Seq2[ecs.Ref, *components.ViewSet]

	clients          map[ecs.Ref]*remoteClient
	dirtyClients     []*remoteClient
	allowed          bool
	usesBuiltinViews func() bool // whether the view systems are enabled and are the built-in ones, which gateways run
	refs             []ecs.Ref
}

func (h *handover) init(w *ecs.World) {
	h.world, h.views, h.ranking = w, w.Resource[components.Views](), w.Resource[components.Ranking]()
	h.changedViews, h.clients = w.Changed[components.ViewSet](), map[ecs.Ref]*remoteClient{}
	w.OnAdd(h.markDirtyHook[components.Camera]())
	w.OnRemove(h.markDirtyHook[components.Camera]())
	w.OnAdd(h.markDirtyHook[components.ViewSet]())
	w.OnRemove(h.markDirtyHook[components.ViewSet]())
	w.OnAdd(func(ref ecs.Ref, _ *wire.Recipient) { // every session starts with its view in the world
		if camera, ok := w.Get[components.Camera](ref); ok && camera.IsElsewhere() {
			h.views.SetRemote(camera, false)
		}
	})
}

func (h *handover) markDirtyHook[T any]() func(ecs.Ref, *T) {
	return func(ref ecs.Ref, _ *T) {
		if s := h.clients[ref]; s != nil {
			h.dirtyClients = append(h.dirtyClients, s)
		}
	}
}

func (h *handover) addClient(s *remoteClient) {
	h.clients[s.session.Ref()], h.dirtyClients = s, append(h.dirtyClients, s)
}

func (h *handover) removeClient(s *remoteClient) {
	if h.clients[s.session.Ref()] == s {
		delete(h.clients, s.session.Ref())
	}
}

func (h *handover) update() {
	// Importance functions and view listeners run only in the world, so they rule out handover.
	if allowed := h.ranking.Importance == nil && !h.views.Logging && h.usesBuiltinViews(); allowed != h.allowed {
		h.allowed, h.dirtyClients = allowed, slices.AppendSeq(h.dirtyClients, maps.Values(h.clients))
	}
	dirty := h.dirtyClients
	h.dirtyClients = nil
	for _, s := range dirty {
		if !s.closed && s.owner == ownerNone {
			s.owner = ownerWorld
			_ = h.world.Add(s.session.Ref(), &wire.Recipient{Outbox: s.session}) // an open session has its avatar
		}
	}
	for _, s := range dirty {
		if !s.closed && s.owner != ownerNone {
			h.assignOwner(s)
		}
	}
	for ref, view := range h.changedViews {
		if s := h.clients[ref]; s != nil && s.owner == ownerGateway {
			h.sendViewSettings(s, view)
		}
	}
	for _, slot := range h.views.RemoteLookQueue.Take() {
		camera, ok := h.world.Get[components.Camera](h.world.RefAt(slot))
		if s := h.clients[h.world.RefAt(slot)]; ok && s != nil && s.owner == ownerGateway {
			h.sendCameraShape(s, camera)
		}
	}
}

func (h *handover) assignOwner(s *remoteClient) {
	ref := s.session.Ref()
	camera, isCamera := h.world.Get[components.Camera](ref)
	view, hasViewSet := h.world.Get[components.ViewSet](ref)
	switch belongsOnGateway := isCamera && hasViewSet && h.allowed; {
	case belongsOnGateway && s.owner == ownerWorld:
		h.refs = h.views.AppendSentRefs(h.refs[:0], h.world.Slot(ref))
		h.world.Remove[wire.Recipient](ref)
		s.owner, s.limit = ownerGateway, 0
		s.gatewayConn.writeRecord(downView, s.id, func(w *pack.Writer) {
			w.Uint(uint64(ref))
			mirror.WriteRefs(w, h.refs)
		})
		h.sendViewSettings(s, view)
		fallthrough
	case belongsOnGateway && !camera.IsElsewhere():
		h.views.SetRemote(camera, true)
		h.sendCameraShape(s, camera)
	case !belongsOnGateway && s.owner == ownerGateway:
		s.owner, h.dirtyClients = ownerNone, append(h.dirtyClients, s)
		s.gatewayConn.writeRecord(downRevokeView, s.id, func(*pack.Writer) {})
	}
}

func (h *handover) sendCameraShape(s *remoteClient, camera *components.Camera) {
	s.shape = h.views.RequestedShape(camera)
	s.gatewayConn.writeRecord(downLook, s.id, func(w *pack.Writer) { writeShape(w, s.shape) })
}

// A returnedView holds the camera shape and view limit that a client had when its gateway
// returned the view.
type returnedView struct {
	client *remoteClient
	shape  space.Trapezoid
	limit  int
}

func (h *handover) restoreSettings(returned returnedView) {
	s := returned.client
	camera, isCamera := h.world.Get[components.Camera](s.session.Ref())
	view, hasViewSet := h.world.Get[components.ViewSet](s.session.Ref())
	if s.closed || s.owner == ownerGateway || !hasViewSet {
		return
	}
	if h.views.RequestedLimit(view) == s.limit { // otherwise the client has requested a newer limit
		view.SetLimit(returned.limit)
	}
	if isCamera && h.views.RequestedShape(camera) == s.shape {
		camera.Look(returned.shape)
	}
}

// sendViewSettings sends the view's pins to the gateway. It sends the limit only if gameplay has
// changed it, so as not to overwrite the limit that the client requested.
func (h *handover) sendViewSettings(s *remoteClient, view *components.ViewSet) {
	if limit := h.views.RequestedLimit(view); limit != s.limit {
		s.limit = limit
		s.gatewayConn.writeRecord(downLimit, s.id, func(w *pack.Writer) { w.Int(int64(limit)) })
	}
	h.refs = slices.AppendSeq(h.refs[:0], view.Pins())
	s.gatewayConn.writeRecord(downPins, s.id, func(w *pack.Writer) { mirror.WriteRefs(w, h.refs) })
}
