package instance_test

import (
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/systems"
	"github.com/throng-go/throng/systems/instance"
)

var (
	requestForm, _ = pack.CodecFor(reflect.TypeFor[hosting.Request]())
	reportForm, _  = pack.CodecFor(reflect.TypeFor[hosting.Report]())
)

// A recordingHost is a host with one instance that holds a lent unit. It records requests and
// reports in their wire encoding, and lets a test inject reports.
type recordingHost struct {
	*instance.Runner
	server            *throng.Server
	instanceRef, unit ecs.Ref
	requests, reports [][]byte
	injected          []hosting.Report
}

func newRecordingHost(t testing.TB) *recordingHost {
	quiet, system := slog.New(slog.DiscardHandler), instance.New()
	h := &recordingHost{Runner: instance.NewRunner(func(string, []string) (ecs.Config, ecs.Schedule, error) {
		return ecs.Config{TickRate: 10, Workers: 1}, systems.ForInstance(), nil
	}, quiet)}
	var err error
	h.server, err = throng.NewServer(arena.Game(), throng.Logger(quiet), throng.Use("instances", system))
	expect.NoError(t, err)
	system.AddHost(h)
	w := h.server.World()
	h.instanceRef, err = instance.Open(w, pitPlan)
	expect.NoError(t, err)
	h.unit = w.Spawn(new(arena.Unit), components.At(outside))
	expect.NoError(t, instance.Lend(w, h.unit, h.instanceRef, middle))
	h.server.Step()
	return h
}

func (h *recordingHost) Send(request hosting.Request) {
	h.requests = append(h.requests, requestForm.Marshal(&request))
	h.Runner.Send(request)
}

func (h *recordingHost) Receive() ([]hosting.Report, error) {
	h.StepTogether(time.Second / 10)
	reports, err := h.Runner.Receive()
	for _, report := range reports {
		h.reports = append(h.reports, reportForm.Marshal(&report))
	}
	reports, h.injected = append(reports, h.injected...), nil
	return reports, err
}

// expectCleanEnd closes the instance, and checks that the unit returns or is reported lost, and
// that no replica remains.
func (h *recordingHost) expectCleanEnd(t testing.TB) {
	w, lost := h.server.World(), false
	instance.OnLost(w, func(unit, _ ecs.Ref) { lost = unit == h.unit })
	h.server.Step()
	instance.Close(w, h.instanceRef)
	h.server.Step()
	h.server.Step()
	expect.True(t, !w.Alive(h.instanceRef) && w.Engine().Mirrored() == 0, "the instance is still there, with %d copies", w.Engine().Mirrored())
	expect.True(t, w.Alive(h.unit) != lost, "the unit must be either returned or lost")
}

func FuzzOrders(f *testing.F) {
	h := newRecordingHost(f)
	h.expectCleanEnd(f)
	for _, request := range h.requests {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var request hosting.Request
		if requestForm.Unmarshal(message, &request) == nil {
			h := newRecordingHost(t)
			h.Runner.Send(request)
			h.expectCleanEnd(t)
		}
	})
}

func FuzzReports(f *testing.F) {
	h := newRecordingHost(f)
	h.expectCleanEnd(f)
	for _, report := range h.reports {
		f.Add(report)
		var unmirrored hosting.Report // so that a unit comes home while it is still projected
		expect.NoError(f, reportForm.Unmarshal(report, &unmirrored))
		unmirrored.Update = nil
		f.Add(reportForm.Marshal(&unmirrored))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var report hosting.Report
		if reportForm.Unmarshal(message, &report) == nil {
			h := newRecordingHost(t)
			h.injected = append(h.injected, report)
			h.expectCleanEnd(t)
		}
	})
}
