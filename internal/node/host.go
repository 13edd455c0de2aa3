package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/instance"
)

var (
	requestForm, _ = pack.CodecFor(reflect.TypeFor[hosting.Request]())
	reportForm, _  = pack.CodecFor(reflect.TypeFor[hosting.Report]())
)

// receiveAll decodes the link's pending messages. A malformed message closes the link.
func receiveAll[T any](link *cluster.Link, form *pack.Codec) ([]T, error) {
	messages, err := link.Receive()
	all := make([]T, len(messages))
	for i, message := range messages {
		if decodeErr := form.Unmarshal(message, &all[i]); decodeErr != nil {
			link.Close("bad message: " + decodeErr.Error())
			return all[:i], fmt.Errorf("bad message: %w", decodeErr)
		}
	}
	return all, err
}

// A remoteHost is the world's proxy for an instance host.
type remoteHost struct {
	peer cluster.Peer
	log  *slog.Logger
}

func (h *remoteHost) Name() string                 { return h.peer.Name }
func (h *remoteHost) Cores() int                   { return h.peer.Cores }
func (h *remoteHost) Send(request hosting.Request) { h.peer.Send(requestForm.Marshal(&request)) }

func (h *remoteHost) Receive() ([]hosting.Report, error) {
	reports, err := receiveAll[hosting.Report](h.peer.Link, reportForm)
	if err != nil {
		h.log.Warn("an instance host has gone", "node", h.peer.Name, "cause", err)
	}
	return reports, err
}

// A Host runs instances for whichever world the cluster has.
type Host struct {
	// Builder returns how to build a game's instances.
	Builder func(game string) (hosting.Builder, error)
	Log     *slog.Logger
	// StopTimeout is how long a stopping host waits for its instances. If it is 0, the world's applies.
	StopTimeout time.Duration

	runner atomic.Pointer[instance.Runner] // nil between worlds
}

// A hostSession is a host's state for as long as it is joined to one world. Only the goroutine
// that runs Serve accesses it.
type hostSession struct {
	bus            *cluster.Bus
	world          *cluster.Membership
	runner         *instance.Runner
	stallTicker    *time.Ticker // for checking instances for stalls
	reportProgress func()

	stopTimeout time.Duration // the world's
	reportsEnd  uint64        // the link's offset after the last instance's report
	isIdle      bool          // every instance has ended, and its reports are queued
	isReleased  bool
}

// Serve implements [Node].
func (h *Host) Serve(ctx context.Context, bus *cluster.Bus, world *cluster.Membership, reportProgress func()) error {
	build, err := h.Builder(world.Game)
	if err != nil {
		return &cluster.Refusal{Reason: err.Error()}
	}
	s := &hostSession{bus: bus, world: world, runner: instance.NewRunner(build, h.Log), stallTicker: time.NewTicker(maxIdleTime), reportProgress: reportProgress, isIdle: true}
	defer s.stallTicker.Stop()
	s.runner.RunInRealTime()
	h.runner.Store(s.runner)
	defer h.runner.Store(nil)
	defer s.runner.Abandon()
	for ctx.Err() == nil {
		if _, err := s.exchange(); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return cmp.Or(s.stop(cmp.Or(h.StopTimeout, s.stopTimeout)), ctx.Err())
}

// exchange waits for activity, passes requests to the runner and its reports to the world, and
// returns those reports. The error is non-nil if the link has ended.
func (s *hostSession) exchange() ([]hosting.Report, error) {
	s.reportProgress()
	select {
	case <-s.bus.Readable():
	case <-s.runner.ReportsReady():
	case <-s.stallTicker.C:
	}
	requests, err := receiveAll[hosting.Request](s.world.Link, requestForm)
	for _, request := range requests {
		s.stopTimeout, s.isReleased = cmp.Or(request.StopTimeout, s.stopTimeout), s.isReleased || request.Release
		s.runner.Send(request)
	}
	s.isIdle = s.runner.Len() == 0
	reports, _ := s.runner.Receive() // a runner never fails as a whole
	for i := range reports {
		s.world.Send(reportForm.Marshal(&reports[i]))
	}
	if len(reports) > 0 {
		_, s.reportsEnd = s.world.Offsets()
		s.bus.Flush()
	}
	return reports, err
}

// isDelivered reports whether the world has received the last report of every instance.
func (s *hostSession) isDelivered() bool {
	acked, _ := s.world.Offsets()
	return s.isIdle && acked >= s.reportsEnd
}

// stop closes every instance, and waits until the world has their units.
func (s *hostSession) stop(timeout time.Duration) error {
	// releaseTimeout is how long an empty host waits for an instance that the world may just have placed on it.
	const releaseTimeout = time.Second
	var failures []error
	s.world.Send(reportForm.Marshal(&hosting.Report{Leaving: true}))
	s.bus.Flush()
	for start := time.Now(); ; {
		s.runner.StopAll()
		reports, err := s.exchange()
		for _, report := range reports {
			if report.Failure != "" {
				failures = append(failures, fmt.Errorf("instance %d failed: %s", report.Instance, report.Failure))
			}
		}
		elapsed := time.Since(start)
		if err == nil && elapsed > timeout {
			err = fmt.Errorf("they did not all reach the world within systems.persist.stop_timeout, which is %v", timeout)
		}
		if s.isDelivered() && (err != nil || s.isReleased || elapsed > releaseTimeout) {
			break
		}
		if err != nil {
			failures = append(failures, err)
			break
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("%w: %w", instance.ErrRolledBack, errors.Join(failures...))
	}
	return nil
}

// Status implements [Node].
func (h *Host) Status() Status {
	status := Status{Role: cluster.Instances}
	if runner := h.runner.Load(); runner != nil {
		status.Instances = runner.Len()
	}
	return status
}

// Health implements net.Acceptor.
func (h *Host) Health() *net.HealthError {
	if h.runner.Load() == nil {
		return errNoWorld
	}
	return nil
}

var errNoWorld = &net.HealthError{Summary: "this node is not ready", Cause: errors.New("it has not joined a world")}

// Accept implements net.Acceptor. A host rejects every client.
func (*Host) Accept(netip.Addr, net.Transport) net.SessionHandler { return rejectedSession{} }

type rejectedSession struct{}

func (rejectedSession) Leave() {}
func (rejectedSession) Drop()  {}

func (rejectedSession) Receive([]byte) error {
	return wire.Closef(wire.CloseRemoved, "this is an instance host: connect to a gateway, or to the world")
}
