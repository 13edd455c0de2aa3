package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/throng-go/throng/net/bot"
)

// A botLoad is a number of bots that run a game's default workload.
type botLoad struct {
	game    string
	clients int
}

func (c botLoad) String() string { return c.game + ", " + formatNumber(float64(c.clients)) }

// A loadResult holds the bots' report, the watched processes' usage, and the floor.
type loadResult struct {
	bot.Report
	usages []usage
	floor  float64
}

// runBots runs c against entry and samples the watched processes. It then stops every process,
// so that the floor is measured on an idle machine.
func (l *harness) runBots(c botLoad, entry server, watched ...procfs.Proc) (o loadResult, err error) {
	defer l.reset()
	bots := l.newCommand(l.path("bot"), c.game, "--url", fmt.Sprint("ws://", entry.address, "/ws"), "--bots", c.clients,
		"--warmup", sampleWindow, "--duration", sampleWindow+3*time.Second, "--report", l.path("report.json"))
	phases, err := bots.StderrPipe()
	if err == nil {
		_, err = l.startProcess(bots)
	}
	if err != nil {
		return o, err
	}
	for lines := bufio.NewScanner(phases); lines.Scan() && !strings.HasPrefix(lines.Text(), "measuring"); {
		fmt.Fprintln(os.Stderr, c, lines.Text())
	}
	time.Sleep(time.Second)
	if o.usages, err = sampleUsage(watched...); err != nil {
		return o, err
	}
	_, _ = io.Copy(os.Stderr, phases) // blocks until the bots exit; drops and violations are in the report
	report, err := os.ReadFile(l.path("report.json"))
	if err == nil {
		_, err = os.Remove(l.path("report.json")), json.Unmarshal(report, &o.Report)
	}
	l.reset()
	if err == nil {
		o.floor, err = l.measureFloor(c.clients, int(o.BytesPerClientS/10))
	}
	return o, err
}

// clientCells returns the client-side metrics, as cells for clientHeaders.
func (o *loadResult) clientCells() []any {
	return []any{o.ViewMean, o.FramesPerClientS, o.LatencyP99Ms, o.Dropped + o.Violations}
}

const clientHeaders = "Mean view | Frames a second | Latency p99, ms | Drops and violations"

func (l *harness) measureLive() (string, error) {
	t := newTable("Clients | CPU, µs | The floor, µs | × the floor | Peak MB | Bytes a second | " + clientHeaders)
	p := plot{Title: "CPU for each client and tick, in µs", Series: [2]string{"the server", "the floor"}}
	for _, c := range []botLoad{{"plaza", 6000}, {"plaza", 12_000}, {"siege", 10_000}} {
		o, err := measureMedian(func() (loadResult, float64, error) {
			s, err := l.startServer("--game", c.game)
			if err != nil {
				return loadResult{}, 0, err
			}
			o, err := l.runBots(c, s, s.Proc)
			if err != nil {
				return o, 0, err
			}
			return o, o.usages[0].cores / o.floor, nil
		})
		if err != nil {
			return "", err
		}
		cost := o.usages[0].perClient(c.clients)
		t.add(append([]any{c, cost, o.floor, cost / o.floor, o.usages[0].peakMB, o.BytesPerClientS}, o.clientCells()...)...)
		p.add(c.String(), cost, o.floor)
	}
	return p.saveWithTable(t, "live")
}

func (l *harness) measureGateway() (string, error) {
	t := newTable("Clients | World, cores | × the floor | World, MB | Gateway, cores | Gateway, MB | Gateway ready, s | NATS, cores | NATS, KB/s | " + clientHeaders)
	for _, c := range []botLoad{{"siege", 100}, {"siege", 5000}, {"plaza", 6000}} {
		address, err := findFreeAddress()
		if err != nil {
			return "", err
		}
		nats, err := l.startProcess(l.newCommand(l.path("nats-server"), "--addr", address.IP, "--port", address.Port))
		if err != nil {
			return "", err
		}
		url := fmt.Sprint("nats://", address)
		world, err := l.startServer("--game", c.game, "--role", "world", "--nats", url)
		if err != nil {
			return "", err
		}
		gateway, err := l.startServer("--role", "gateway", "--nats", url)
		if err != nil {
			return "", err
		}
		o, err := l.runBots(c, gateway, world.Proc, gateway.Proc, nats)
		if err != nil {
			return "", err
		}
		u := o.usages
		t.add(append([]any{
			c, u[0].cores, u[0].perClient(c.clients) / o.floor, u[0].peakMB, u[1].cores, u[1].peakMB, gateway.startup.Seconds(), u[2].cores, u[2].writtenKB,
		}, o.clientCells()...)...)
	}
	return t.String(), nil
}
