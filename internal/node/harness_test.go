package node_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/arena"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/camera"
	"github.com/throng-go/throng/systems/instance"
)

// Stray is a component that only one node has.
type Stray struct{ attr.Node }

// TestMain is also the server that the tests start.
func TestMain(m *testing.M) {
	options := []throng.Option{arena.Game()}
	switch os.Getenv("ARENA") {
	case "":
		os.Exit(m.Run())
	case "nats":
		serveNATS()
	case "reader":
		options = []throng.Option{viewReaderGame()}
	case "stray":
		attr.Register(new(Stray), 930)
	case "ranked":
		options = append(options, throng.Use("ranking", ecs.SetupFunc(func(w *ecs.World) {
			components.RankBy(w, func(s components.Sighting) float32 { return float32(s.Object) })
		})))
	}
	throng.Main(options...)
}

// A broker is a real NATS server, with default settings unless a test changes them.
type broker struct {
	*server.Server
	t       *testing.T
	options server.Options
	url     string
}

// serveNATS is the main function of a NATS process.
func serveNATS() {
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true})
	if err != nil {
		panic(err)
	}
	nats.Start()
	if nats.ReadyForConnections(30 * time.Second) {
		fmt.Println("serving on", nats.ClientURL())
		nats.WaitForShutdown()
	}
	os.Exit(1)
}

// startBrokerProcess runs NATS in a process of its own, so that it can be sent signals.
func startBrokerProcess(t *testing.T) (*broker, *process) {
	p := startProcess(t, "nats")
	return &broker{t: t, url: p.url}, p
}

func startBroker(t *testing.T, options server.Options) *broker {
	options.Host, options.Port, options.NoLog, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, true
	b := &broker{t: t, options: options}
	b.start()
	b.options.Port, b.url = b.Addr().(*net.TCPAddr).Port, b.ClientURL()
	t.Cleanup(b.stop)
	return b
}

func (b *broker) start() {
	var err error
	b.Server, err = server.NewServer(b.options.Clone())
	expect.NoError(b.t, err)
	b.Start()
	expect.True(b.t, b.ReadyForConnections(30*time.Second), "NATS did not start")
}

func (b *broker) stop() {
	b.Shutdown()
	b.WaitForShutdown()
}

// A process is a server in any role.
type process struct {
	t          *testing.T
	command    *exec.Cmd
	url, admin string
	log        logBuffer
}

// A logBuffer can be read while its process runs.
type logBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func (b *logBuffer) count(text string) int { return strings.Count(b.String(), text) }

func newCommand(t *testing.T, variant string, args ...string) *exec.Cmd {
	c := exec.Command(os.Args[0], args...)
	c.Env, c.Dir = append(os.Environ(), "ARENA="+variant), t.TempDir()
	return c
}

func startProcess(t *testing.T, variant string, args ...string) *process {
	t.Helper()
	portProbe, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, portProbe.Close())
	p := &process{t: t, admin: portProbe.Addr().String()}
	p.command = newCommand(t, variant, append([]string{
		"--listen=127.0.0.1:0", "--admin=" + p.admin, "--set=world.tick_rate=20", "--set=instances.pit.world.tick_rate=20", "--set=cluster.timeout=3s",
	}, args...)...)
	log := &p.log
	p.command.Stderr = log
	output, err := p.command.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, p.command.Start())
	t.Cleanup(func() {
		p.kill()
		if t.Failed() || strings.Contains(log.String(), "DATA RACE") {
			t.Errorf("the log of %v:\n%s", args, log)
		}
	})
	line, _ := bufio.NewReader(output).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, output) }()
	p.url = strings.TrimSpace(strings.TrimPrefix(line, "serving on "))
	expect.True(t, p.url != "", "it did not start")
	return p
}

func (b *broker) startNode(role string, args ...string) *process {
	b.t.Helper()
	p := startProcess(b.t, "plain", append(args, "--role", role, "--nats", b.url)...)
	expect.WaitUntil(b.t, "the "+role+" is healthy", p.isHealthy)
	return p
}

// startWorld starts a world that runs no instances locally.
func (b *broker) startWorld(args ...string) *process {
	b.t.Helper()
	return b.startNode("world", append(args, "--set=systems.instances.local=false")...)
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func (p *process) stop() {
	expect.NoError(p.t, p.command.Process.Signal(syscall.SIGTERM))
	expect.NoError(p.t, p.command.Wait())
}

func (p *process) sendSignal(signal os.Signal) { expect.NoError(p.t, p.command.Process.Signal(signal)) }

// waitForExit returns the exit code, or -1 if the process had to be killed.
func (p *process) waitForExit() int {
	timeout := time.AfterFunc(30*time.Second, func() { _ = p.command.Process.Kill() })
	defer timeout.Stop()
	_ = p.command.Wait() // the exit code says the same
	return p.command.ProcessState.ExitCode()
}

func (p *process) waitForLog(text string) {
	p.t.Helper()
	expect.WaitUntil(p.t, "the log has "+text, func() bool { return strings.Contains(p.log.String(), text) })
}

func (p *process) expectNotLogged(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		expect.True(p.t, !strings.Contains(p.log.String(), text), "the log has %q", text)
	}
}

func (p *process) isHealthy() bool {
	response, err := http.Get(strings.NewReplacer("ws://", "http://", "/ws", "/healthz").Replace(p.url))
	expect.NoError(p.t, err)
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (p *process) fetchNodeStatus() node.Status { return fetchStatus[node.Status](p) }

func fetchStatus[S any](p *process) (status S) {
	response, err := http.Get("http://" + p.admin + "/status")
	expect.NoError(p.t, err)
	defer response.Body.Close()
	expect.NoError(p.t, json.NewDecoder(response.Body).Decode(&status))
	return status
}

// A player is a real client. A frame that cannot be applied to its replica fails the test.
type player struct {
	t    *testing.T
	conn *client.Conn

	mutex   sync.Mutex // holding it blocks the read loop
	replica *client.Replica
	frames  []*wire.Frame
	readErr error
}

var (
	pit             = instance.Plan{Kind: "pit", Area: space.Rect{Min: point(1000, 1000), Max: point(1199, 1199)}, Projected: true}
	outside, middle = point(950, 1100), point(1100, 1100)
	overview        = [4]space.Point{point(900, 900), point(1250, 900), point(1250, 1250), point(900, 1250)}
)

func point(x, y int32) space.Point { return space.Point{X: x, Y: y} }

func (p *process) join(name, token string) *player {
	p.t.Helper()
	conn, welcome, err := client.Connect(p.t.Context(), p.url, client.Options{Name: name, Token: token})
	expect.NoError(p.t, err)
	c := &player{t: p.t, conn: conn}
	c.replica, err = client.NewReplica(welcome)
	expect.NoError(p.t, err)
	var reading sync.WaitGroup
	reading.Go(c.read)
	p.t.Cleanup(func() {
		conn.Close()
		reading.Wait()
	})
	if strings.HasPrefix(name, "camera") {
		expect.NoError(p.t, callCommand(c, camera.Look, camera.LookAt(overview)))
	}
	return c
}

func (c *player) read() {
	for c.readErr == nil {
		message, err := c.conn.Read()
		c.mutex.Lock()
		c.readErr = err
		if err == nil {
			frame := new(wire.Frame)
			if err = frame.Decode(bytes.Clone(message)); err == nil && len(c.frames) > 0 && frame.Tick <= c.replica.Tick {
				c.t.Errorf("a frame of tick %d follows one of %d", frame.Tick, c.replica.Tick)
			} else if err == nil {
				err = c.replica.Apply(frame)
			}
			c.frames = append(c.frames, frame)
			if err != nil || bytes.Contains(message, []byte(arena.Secret)) {
				c.t.Errorf("bad frame %q: %v", message, err)
			}
		}
		c.mutex.Unlock()
	}
}

func (c *player) self() wire.You { return c.replica.Welcome.You }

func (c *player) waitUntil(description string, condition func() bool) {
	c.t.Helper()
	expect.WaitUntil(c.t, description, func() bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return condition()
	})
}

// waitForView waits until the replica has exactly refs and the player's own entity.
func (c *player) waitForView(refs ...ecs.Ref) {
	c.t.Helper()
	c.waitUntil("the view is right", func() bool {
		return slices.Equal(slices.Sorted(maps.Keys(c.replica.Entities)), slices.Sorted(slices.Values(append(refs, c.self().Ref))))
	})
}

func (c *player) waitForField(unit ecs.Ref, field string, want any) {
	c.t.Helper()
	c.waitUntil(field+" is right", func() bool {
		return c.replica.Entities[unit] != nil && c.replica.Entities[unit].Get("Unit", field) == want
	})
}

func (c *player) waitForDestination(unit ecs.Ref, to space.Point) {
	c.t.Helper()
	c.waitUntil("the path is right", func() bool { return c.replica.Entities[unit] != nil && c.replica.Entities[unit].Path.To == to })
}

func (c *player) waitForClose(code int) {
	c.t.Helper()
	c.waitUntil("it is closed", func() bool { return c.readErr != nil })
	reason, ok := c.readErr.(*wire.CloseError) //nolint:errorlint // Read does not wrap it
	expect.True(c.t, ok && reason.Code == code, "it ended with %v, want code %d", c.readErr, code)
}

func sendCommand[P any](c *player, command *ecs.Command[P], request P) uint32 {
	id, err := c.conn.Request(command.Name(), request)
	expect.NoError(c.t, err)
	return id
}

func (c *player) waitForReply(id uint32) (refusal error) {
	c.t.Helper()
	c.waitUntil("the reply", func() bool {
		for _, frame := range c.frames {
			if i := slices.IndexFunc(frame.Replies, func(r wire.Reply) bool { return r.ID == id }); i >= 0 {
				if frame.Replies[i].Refusal != nil {
					refusal = frame.Replies[i].Refusal
				}
				return true
			}
		}
		return false
	})
	return refusal
}

func callCommand[P any](c *player, command *ecs.Command[P], request P) error {
	c.t.Helper()
	return c.waitForReply(sendCommand(c, command, request))
}

func receivedEvents[P any](c *player, event *ecs.Event[P]) (payloads []P) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, frame := range c.frames {
		for _, received := range frame.Events {
			var payload P
			if received.Name == event.Name() {
				expect.NoError(c.t, received.Decode(&payload))
				payloads = append(payloads, payload)
			}
		}
	}
	return payloads
}

// queryGame returns the event that the command emits, which arrives no later than its reply.
func queryGame[P any](c *player, command *ecs.Command[P], request P) arena.Status {
	c.t.Helper()
	before := len(receivedEvents(c, arena.Reported))
	expect.NoError(c.t, callCommand(c, command, request))
	responses := receivedEvents(c, arena.Reported)
	expect.Equal(c.t, len(responses), before+1)
	return responses[before]
}

func (c *player) openInstance() ecs.Ref { return ecs.Ref(queryGame(c, arena.Open, pit).Made) }
func (c *player) spawnUnit(at space.Point) ecs.Ref {
	return ecs.Ref(queryGame(c, arena.Spawn, arena.SpawnRequest{At: at}).Made)
}
func (c *player) queryState() arena.Status            { return queryGame(c, arena.Query, struct{}{}) }
func (c *player) runAction(action arena.Action) error { return callCommand(c, arena.Act, action) }

// spawnInInstance spawns a unit, moves it into the instance, and returns once it has executed
// one action there.
func (c *player) spawnInInstance(field ecs.Ref) ecs.Ref {
	c.t.Helper()
	unit := c.spawnUnit(outside)
	expect.NoError(c.t, callCommand(c, arena.Lend, arena.LendRequest{Unit: unit, Instance: field, At: middle}))
	expect.WaitUntil(c.t, "the instance has started", func() bool { return c.runAction(arena.Action{Unit: unit, Verb: "uncloak"}) == nil })
	return unit
}

func (c *player) waitForReturn(units ...ecs.Ref) (state arena.Status) {
	c.t.Helper()
	expect.WaitUntil(c.t, "the units are home", func() bool {
		state = c.queryState()
		return slices.EqualFunc(state.Home, units, func(got uint64, want ecs.Ref) bool { return got == uint64(want) })
	})
	return state
}
