package net_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

func TestInput_InvalidClosesOnlyThatConnection(t *testing.T) {
	server := startServer(t, throng.Set("login.resume_grace=0s"))
	otherClient := dial(t, server.URL, client.Options{})
	encodeBinary := func(payload ...byte) []byte { return encodeFrame(ws.OpBinary, true, payload) }
	encodeHello := func(fields map[string]any) []byte { return encodeMessage("hello", fields) }
	for name, c := range map[string]struct {
		frames [][]byte
		code   int
		reason string
	}{
		"five bytes":          {[][]byte{encodeBinary(0xdd, 0xff, 0xff, 0xff, 0xff)}, 1007, "cut short"},
		"a huge payload":      {[][]byte{helloFrame, encodeBinary(0x92, 0xa1, 'x', 0xdf, 0xff, 0xff, 0xff, 0xff)}, 1007, "cut short"},
		"deep nesting":        {[][]byte{helloFrame, encodeBinary(append([]byte{0x92, 0xa1, 'x'}, bytes.Repeat([]byte{0x91}, 4000)...)...)}, 1007, "more than 16 deep"},
		"trailing bytes":      {[][]byte{helloFrame, encodeBinary(0x92, 0xa1, 'x', 0xc0, 0)}, 1007, "stray bytes"},
		"an empty message":    {[][]byte{helloFrame, encodeBinary()}, 1007, "[name, payload, id?]"},
		"a command first":     {[][]byte{encodeMessage("paint", nil)}, 1007, "first message must be"},
		"text":                {[][]byte{encodeFrame(ws.OpText, true, []byte("hi"))}, 1007, `subprotocol "json"`},
		"another version":     {[][]byte{encodeHello(map[string]any{"version": 2})}, 4000, "version 1, not 2"},
		"a long name":         {[][]byte{encodeHello(map[string]any{"version": 1, "name": strings.Repeat("é", 33)})}, 1007, "at most 32"},
		"a name with escapes": {[][]byte{encodeHello(map[string]any{"version": 1, "name": "\x1b[2J"})}, 1007, "control characters"},
		"a forged token":      {[][]byte{encodeHello(map[string]any{"version": 1, "token": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIiwiZXhwIjo5OTk5OTk5OTk5fQ."})}, 4001, "send no token"},
		"a large message":     {[][]byte{helloFrame, encodeBinary(make([]byte, 1<<20)...)}, 1009, "at most 8192 bytes"},
		"a declared terabyte": {[][]byte{{0x82, 0xff, 0, 0, 1, 0, 0, 0, 0, 0, 1, 2, 3, 4}}, 1009, "at most 8192 bytes"},
		"large in fragments":  {[][]byte{encodeFrame(ws.OpBinary, false, make([]byte, 5000)), encodeFrame(ws.OpContinuation, true, make([]byte, 5000))}, 1009, "8192"},
		"empty fragments":     {[][]byte{encodeFrame(ws.OpBinary, false, nil), bytes.Repeat(encodeFrame(ws.OpContinuation, false, nil), 5000)}, 1008, "100 frames a second"},
		"pings in a message":  {[][]byte{encodeFrame(ws.OpBinary, false, nil), bytes.Repeat(encodeFrame(ws.OpPing, true, nil), 5000)}, 1008, "100 frames a second"},
		"a flood":             {[][]byte{helloFrame, bytes.Repeat(encodeMessage("paint", nil), 5000)}, 1008, "100 frames a second"},
		"no mask":             {[][]byte{ws.MustCompileFrame(ws.NewBinaryFrame(nil))}, 1002, "must be masked"},
		"a stray fragment":    {[][]byte{encodeFrame(ws.OpContinuation, true, nil)}, 1002, "unexpected continuation"},
		"a normal close":      {[][]byte{helloFrame, encodeFrame(ws.OpClose, true, ws.NewCloseFrameBody(1000, ""))}, 1000, "goodbye"},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustDialRaw(t, server.URL)
			r.send(c.frames...)
			r.mustBeClosed(c.code, c.reason)
			mustRunCommand(t, otherClient, name)
		})
	}
	readUntil(t, otherClient, func() bool { return len(otherClient.Entities) == 1 })
}

func TestCommands_RunInOrderAndRefusalsHaveReasons(t *testing.T) {
	c := dial(t, startServer(t).URL, client.Options{})
	for _, request := range []struct {
		name    string
		payload any
	}{{"paint", textPayload{"one"}}, {"pain", nil}, {"paint", map[string]int{"text": 1}}, {"paint", textPayload{"two"}}} {
		_, err := c.Request(request.name, request.payload)
		expect.NoError(t, err)
	}
	var replies []wire.Reply
	for len(replies) < 4 {
		frame, err := c.Next()
		expect.NoError(t, err)
		replies = append(replies, frame.Replies...)
	}
	expect.Equal(t, replies, []wire.Reply{
		{ID: 1},
		{ID: 2, Refusal: &wire.Refusal{Command: "pain", Reason: `there is no command "pain", or its system is turned off`}},
		{ID: 3, Refusal: &wire.Refusal{Command: "paint", Reason: "text: want a string, got an integer"}},
		{ID: 4},
	})
	expect.Equal(t, getBanner(c, c.Welcome.You.Ref), "two")
}

func TestWebSocket_PingsMayInterleaveWithFragments(t *testing.T) {
	r := mustDialRaw(t, startServer(t).URL)
	helloPayload, _ := msgpack.Marshal([]any{"hello", map[string]int{"version": 1}})
	r.send(encodeFrame(ws.OpBinary, false, helloPayload[:3]), encodeFrame(ws.OpPing, true, []byte("hi")), encodeFrame(ws.OpContinuation, true, helloPayload[3:]))
	expect.Equal(t, string(r.readFrame(ws.OpPong)), "hi")
	for _, first := range []any{"welcome", nil} { // a standard decoder reads both the welcome and a frame
		var decoded []any
		expect.NoError(t, msgpack.Unmarshal(r.readFrame(ws.OpBinary), &decoded))
		expect.True(t, len(decoded) == 3 && (first == nil || decoded[0] == first), "got %v", decoded)
	}
}

func getHost(url string) string { return strings.Split(url, "/")[2] }

// sendHandshake writes a handshake followed by trailing, and returns the status and the
// connection.
func sendHandshake(t *testing.T, url, hostHeader, headers string, trailing []byte) (int, *rawClient) {
	t.Helper()
	socket, err := net.Dial("tcp", getHost(url))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	_, err = fmt.Fprintf(socket, "GET /ws HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n%s\r\n%s", hostHeader, headers, trailing)
	expect.NoError(t, err)
	in := bufio.NewReader(socket)
	response, err := http.ReadResponse(in, nil)
	expect.NoError(t, err)
	expect.NoError(t, response.Body.Close())
	return response.StatusCode, &rawClient{t, socket, in}
}

func TestHandshake_PipelinedHelloIsRead(t *testing.T) {
	_, r := sendHandshake(t, startServer(t).URL, "localhost", "", helloFrame)
	expect.Contains(t, string(r.readFrame(ws.OpBinary)), "welcome")
}

func TestOrigin_OnlyListedAndSameOriginMayConnect(t *testing.T) {
	url := startServer(t, throng.Set(`net.origins=["https://play.example.com"]`)).URL
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{getHost(url), "http://" + getHost(url), 101},
		{"localhost:7777", "http://localhost:7777", 101},
		{getHost(url), "https://play.example.com", 101},
		{getHost(url), "https://play.example.com.evil.example", 403},
		{getHost(url), "http://127.0.0.1:1", 403},
		{getHost(url), "null", 403},
		{"evil.example:7777", "http://evil.example:7777", 403}, // a name pointed at 127.0.0.1
	} {
		status, _ := sendHandshake(t, url, c.host, "Origin: "+c.origin+"\r\n", nil)
		expect.True(t, status == c.status, "origin %s got %d", c.origin, status)
	}
	status, _ := sendHandshake(t, url, "localhost", "Cookie: "+strings.Repeat("x", 30<<10)+"\r\n", nil)
	expect.Equal(t, status, http.StatusRequestHeaderFieldsTooLarge)
}

func TestLimits_FullServerRejectsUntilAConnectionCloses(t *testing.T) {
	url := startServer(t, throng.Set("net.max_connections=1")).URL
	first := dial(t, url, client.Options{})
	_, err := client.Dial(t.Context(), url, client.Options{})
	expect.Error(t, err, "503", "net.max_connections is 1")
	first.Close()
	expect.WaitUntil(t, "the permit is released", func() bool {
		_, err := dialRaw(t, url, ws.Dialer{})
		return err == nil
	})
}

func TestTimeouts_CloseIdleConnections(t *testing.T) {
	url := startServer(t, throng.Set("net.hello_timeout=2s", "net.idle_timeout=3s")).URL
	noHandshake, err := net.Dial("tcp", getHost(url))
	expect.NoError(t, err)
	defer noHandshake.Close()
	noHello, noPong, responsive := mustDialRaw(t, url), mustDialRaw(t, url), mustDialRaw(t, url)
	noPong.send(helloFrame)
	responsive.send(helloFrame)
	for range 3 {
		responsive.send(encodeFrame(ws.OpPong, true, responsive.readFrame(ws.OpPing)))
	}
	noHello.mustBeClosed(wire.CloseSilent, "no hello came within 2s")
	noPong.mustBeClosed(wire.CloseSilent, "not even a pong")
	expect.NoError(t, noHandshake.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(noHandshake)
	expect.NoError(t, err)
}
