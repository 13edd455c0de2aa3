package quick_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/quick"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newSocketPair returns a polled socket and its peer.
func newSocketPair(t *testing.T) (io.ReadWriteCloser, *net.TCPConn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	socket, err := net.Dial("tcp", listener.Addr().String())
	expect.NoError(t, err)
	peer, err := listener.Accept()
	expect.NoError(t, err)
	polled := quick.AddToPoller(socket)
	t.Cleanup(func() { _, _ = polled.Close(), peer.Close() })
	return polled, peer.(*net.TCPConn)
}

func TestPoller_EachSocketGetsItsOwnBytesThenEOF(t *testing.T) {
	var running sync.WaitGroup
	for i := range 100 {
		polled, peer := newSocketPair(t)
		want := make([]byte, 1+i*i*i) // the last ones exceed every buffer
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(want)
		running.Go(func() {
			_, _ = io.CopyN(peer, peer, int64(len(want)))
			_ = peer.Close()
		})
		running.Go(func() {
			_, writeErr := polled.Write(want)
			got, readErr := io.ReadAll(polled)
			if writeErr != nil || readErr != nil || !bytes.Equal(got, want) {
				t.Errorf("socket %d got %d of %d bytes back: %v, %v", i, len(got), len(want), writeErr, readErr)
			}
		})
	}
	running.Wait()
}

func TestPoller_CloseUnblocksReadAndWrite(t *testing.T) {
	polled, _ := newSocketPair(t)
	ended := make(chan error)
	for _, call := range []func([]byte) (int, error){polled.Read, polled.Write} {
		go func() {
			_, err := call(make([]byte, 64<<20))
			ended <- err
		}()
	}
	time.Sleep(50 * time.Millisecond)
	expect.NoError(t, polled.Close())
	for range 2 {
		expect.True(t, <-ended != nil, "one of them succeeded")
	}
}
