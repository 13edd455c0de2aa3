package client_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

func TestListen_DeliversEveryFragmentedMessageThenEOF(t *testing.T) {
	t.Run("own goroutine", func(t *testing.T) { testListen(t, client.Options{}) })
	t.Run("shared poller", func(t *testing.T) { testListen(t, client.Options{SharedPoller: true}) })
}

func testListen(t *testing.T, options client.Options) {
	server, err := throng.NewServer()
	expect.NoError(t, err)
	encoder, _ := wire.NewWelcomeEncoder(server.World())
	random, stream := rand.New(rand.NewPCG(1, 2)), new(bytes.Buffer)
	var want, got [][]byte
	for i := range 200 {
		message := bytes.Repeat([]byte{byte(i)}, 2+random.IntN([]int{100, 1000, 40_000}[random.IntN(3)]))
		frames := []ws.Frame{ws.NewBinaryFrame(message)}
		if random.IntN(5) == 0 {
			frames = []ws.Frame{ws.NewFrame(ws.OpBinary, false, message[:1]), ws.NewPongFrame(nil), ws.NewFrame(ws.OpContinuation, true, message[1:])}
		}
		for _, frame := range frames {
			expect.NoError(t, ws.WriteFrame(stream, frame))
		}
		want = append(want, message)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		socket, err := listener.Accept()
		if err != nil {
			served <- err
			return
		}
		defer socket.Close()
		_, upgradeErr := ws.Upgrade(socket)
		_, helloErr := wsutil.ReadClientBinary(socket)
		err = errors.Join(upgradeErr, helloErr, wsutil.WriteServerBinary(socket, encoder.Encode(wire.You{})))
		for err == nil && stream.Len() > 0 {
			_, err = socket.Write(stream.Next(1 + random.IntN(20_000)))
			time.Sleep(100 * time.Microsecond)
		}
		served <- err
	}()
	conn, _, err := client.Connect(t.Context(), "ws://"+listener.Addr().String(), options)
	expect.NoError(t, err)
	defer conn.Close()
	err = conn.Listen(func(message []byte) { got = append(got, bytes.Clone(message)) })
	expect.NoError(t, <-served)
	expect.True(t, errors.Is(err, io.EOF) && len(got) == len(want), "%d messages, and then %v", len(got), err)
	for i := range want {
		expect.True(t, bytes.Equal(got[i], want[i]), "message %d differs", i)
	}
}
