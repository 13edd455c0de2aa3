package connlimit

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throng-go/throng/internal/expect"
)

// A faultyListener fails Accept once for each error in faults.
type faultyListener struct {
	net.Listener
	faults chan error
}

func (l faultyListener) Accept() (net.Conn, error) {
	select {
	case err := <-l.faults:
		return nil, err
	default:
		return l.Listener.Accept()
	}
}

// A fixture accepts connections one by one, with no server to read them.
type fixture struct {
	*Listener
	t      *testing.T
	log    *strings.Builder
	faults chan error
}

func newFixture(t *testing.T, limits Limits) fixture {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	f := fixture{t: t, log: new(strings.Builder), faults: make(chan error, 8)}
	f.Listener = Wrap(faultyListener{socket, f.faults}, new(http.Server), limits, slog.New(slog.NewTextHandler(f.log, nil)))
	return f
}

func (f fixture) dialListener() net.Conn {
	client, err := net.Dial("tcp", f.Addr().String())
	expect.NoError(f.t, err)
	f.t.Cleanup(func() { _ = client.Close() })
	expect.NoError(f.t, client.SetDeadline(time.Now().Add(time.Minute)))
	return client
}

func (f fixture) openConnection(state http.ConnState) *Entry {
	f.dialListener()
	conn, err := f.Accept()
	expect.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	f.trackState(conn, state)
	return f.entries[conn]
}

func isClosed(entry *Entry) bool {
	return errors.Is(entry.conn.SetDeadline(time.Time{}), net.ErrClosed)
}

func TestListener_EvictsIdleThenBusyAndNeverHijackedOrPinned(t *testing.T) {
	f := newFixture(t, Limits{Total: 20})
	hijacked, pinned := f.openConnection(http.StateHijacked), f.openConnection(http.StateActive)
	pinned.Pin()
	start := time.Now()
	busy, idle := f.openConnection(http.StateActive), f.openConnection(http.StateIdle)
	for range 16 {
		f.openConnection(http.StateNew)
	}
	expect.Equal(t, isClosed(idle), false)
	f.openConnection(http.StateNew)
	expect.Equal(t, isClosed(idle), true)
	expect.Equal(t, isClosed(busy), false)
	f.openConnection(http.StateNew)
	expect.Equal(t, isClosed(busy), true)
	expect.True(t, time.Since(start) >= gracePeriod, "a busy connection was evicted within its grace period")
	expect.Equal(t, isClosed(hijacked), false)
	expect.Equal(t, isClosed(pinned), false)
}

func TestListener_LimitsEachNetwork(t *testing.T) {
	f := newFixture(t, Limits{Total: 100, PerNetwork: 10, GetNetwork: func(peer netip.Addr) (netip.Prefix, bool) {
		return netip.PrefixFrom(peer, 32), false
	}})
	idle := f.openConnection(http.StateIdle)
	var pinned []*Entry
	for range 10 {
		entry := f.openConnection(http.StateActive)
		entry.Pin()
		pinned = append(pinned, entry)
	}
	expect.Equal(t, isClosed(idle), true)

	refused, acceptErr := f.dialListener(), make(chan error)
	go func() {
		_, err := f.Accept()
		acceptErr <- err
	}()
	_, err := refused.Read(make([]byte, 1))
	expect.Equal(t, err, io.EOF)
	expect.NoError(t, f.Close())
	expect.True(t, errors.Is(<-acceptErr, net.ErrClosed), "Accept returned a connection over the limit")

	for _, entry := range pinned {
		f.trackState(entry.conn, http.StateClosed)
	}
	expect.Equal(t, len(f.entries), 0)
	expect.Equal(t, len(f.networks), 0)
}

func TestListener_LogsAcceptErrorsOnceAndFreesADescriptor(t *testing.T) {
	f := newFixture(t, Limits{Total: 100})
	idle := f.openConnection(http.StateIdle)
	for range 5 {
		f.faults <- &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	f.openConnection(http.StateNew)
	expect.Equal(t, isClosed(idle), true)
	expect.Equal(t, strings.Count(f.log.String(), "too many open files"), 1)
}
