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

	"github.com/gobwas/ws"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
)

// These follow RFC 6455, whose sections the comments name.

const jsonHello = `["hello", {"version": 1, "name": "Zoë"}]`

func encodeTextFrame(fin bool, payload string) []byte {
	return encodeFrame(ws.OpText, fin, []byte(payload))
}

func encodeCloseFrame(code int, reason string) []byte {
	return encodeFrame(ws.OpClose, true, append([]byte{byte(code >> 8), byte(code)}, reason...))
}

func TestWebSocket_InvalidFramesFailTheConnection(t *testing.T) {
	url := startServer(t).URL
	type violation struct {
		frames []byte
		code   int
	}
	concat := func(frames ...[]byte) []byte { return bytes.Join(frames, nil) }
	violations := map[string]violation{
		"a length with its top bit set":    {[]byte{0x81, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}, 1002},             // 5.2
		"a message within a message":       {concat(encodeTextFrame(false, "["), encodeTextFrame(true, jsonHello)), 1002}, // 5.4
		"a fragment after the last":        {concat(encodeTextFrame(true, jsonHello), encodeFrame(ws.OpContinuation, true, nil)), 1002},
		"an unmasked fragment":             {concat(encodeTextFrame(false, "["), ws.MustCompileFrame(ws.NewFrame(ws.OpContinuation, true, nil))), 1002},
		"a close of one byte":              {encodeFrame(ws.OpClose, true, []byte{3}), 1002}, // 5.5.1
		"a reason that is not UTF-8":       {encodeCloseFrame(1000, "\xff"), 1007},
		"an overlong character":            {encodeTextFrame(true, "[\"\xc0\xaf\", null]"), 1007}, // 8.1
		"a surrogate":                      {encodeTextFrame(true, "[\"\xed\xa0\x80\", null]"), 1007},
		"a character beyond Unicode":       {encodeTextFrame(true, "[\"\xf4\x90\x80\x80\", null]"), 1007},
		"text that ends in a character":    {encodeTextFrame(true, jsonHello+"\xc3"), 1007},
		"a bad character across fragments": {concat(encodeTextFrame(false, "[\"\xc3"), encodeFrame(ws.OpContinuation, true, []byte("(\", null]"))), 1007},
	}
	for _, bit := range []byte{0x40, 0x20, 0x10} { // 5.2: no extension is agreed
		reserved := encodeTextFrame(true, jsonHello)
		reserved[0] |= bit
		violations[fmt.Sprintf("reserved bit %#x", bit)] = violation{reserved, 1002}
	}
	for _, op := range []ws.OpCode{3, 4, 5, 6, 7, 11, 12, 13, 14, 15} {
		violations[fmt.Sprint("opcode ", op)] = violation{encodeFrame(op, true, nil), 1002}
	}
	for _, op := range []ws.OpCode{ws.OpClose, ws.OpPing, ws.OpPong} { // 5.5
		violations[fmt.Sprint("a fragment of control frame ", op)] = violation{encodeFrame(op, false, nil), 1002}
		violations[fmt.Sprint("126 bytes in control frame ", op)] = violation{encodeFrame(op, true, make([]byte, 126)), 1002}
	}
	for _, code := range []int{0, 999, 1004, 1005, 1006, 1015, 1016, 2999, 5000, 65535} { // 7.4
		violations[fmt.Sprint("close code ", code)] = violation{encodeCloseFrame(code, ""), 1002}
	}
	for name, b := range violations {
		t.Run(name, func(t *testing.T) {
			r := mustDialRaw(t, url, wire.ProtocolJSON)
			r.send(b.frames)
			r.mustBeClosed(b.code, "")
		})
	}
}

func TestWebSocket_ValidCloseIsAcknowledged(t *testing.T) { // 5.5.1, 7.1.1
	url := startServer(t).URL
	closes := [][]byte{encodeFrame(ws.OpClose, true, nil), encodeCloseFrame(1000, strings.Repeat("é", 61)), append(encodeTextFrame(false, "["), encodeCloseFrame(1000, "")...)}
	for _, code := range []int{1001, 1002, 1003, 1007, 1008, 1009, 1010, 1011, 3000, 4999} {
		closes = append(closes, encodeCloseFrame(code, "why"))
	}
	for _, last := range closes {
		r := mustDialRaw(t, url, wire.ProtocolJSON)
		r.send(last)
		r.mustBeClosed(wire.CloseNormal, "goodbye")
	}

	r := mustDialRaw(t, url)
	r.send(encodeCloseFrame(1000, ""), encodeFrame(ws.OpPing, true, nil), helloFrame)
	rest, err := io.ReadAll(r.in)
	expect.NoError(t, err)
	expect.Equal(t, rest, ws.MustCompileFrame(ws.NewCloseFrame(ws.NewCloseFrameBody(wire.CloseNormal, "goodbye"))))
}

func TestWebSocket_PingsAreEchoedAndUnsolicitedPongsIgnored(t *testing.T) { // 5.5.2, 5.5.3
	r := mustDialRaw(t, startServer(t).URL)
	for _, payload := range [][]byte{{}, {0xff, 0x00, 0xfe}, bytes.Repeat([]byte{'x'}, 125)} {
		r.send(encodeFrame(ws.OpPong, true, []byte("unasked")), encodeFrame(ws.OpPing, true, payload))
		expect.Equal(t, r.readFrame(ws.OpPong), payload)
	}
}

func TestWebSocket_TextMayBeFragmentedAtAnyByte(t *testing.T) { // 5.4, 5.6
	r := mustDialRaw(t, startServer(t).URL, wire.ProtocolJSON)
	stream := encodeTextFrame(false, "")
	for _, b := range []byte(jsonHello) {
		stream = append(append(stream, encodeFrame(ws.OpContinuation, false, []byte{b})...), encodeFrame(ws.OpPing, true, []byte{0xff})...)
	}
	for _, b := range append(stream, encodeFrame(ws.OpContinuation, true, nil)...) {
		r.send([]byte{b})
	}
	expect.Contains(t, string(r.readFrame(ws.OpText)), "welcome")
	expect.Contains(t, string(r.readFrame(ws.OpText)), `"banner":"Zoë"`)
}

func TestWebSocket_AllLengthEncodingsAreReadAndWritten(t *testing.T) { // 5.1, 5.2
	r := mustDialRaw(t, startServer(t, throng.Set("net.max_message_bytes=70000")).URL, wire.ProtocolJSON)
	r.send(encodeTextFrame(true, jsonHello))
	for _, size := range []int{125, 126, 65535, 65536} {
		const before, after = `["paint",{"text":"`, `"}]`
		colour := strings.Repeat("x", size-len(before+after))
		r.send(encodeTextFrame(true, before+colour+after))
		for seen := false; !seen; {
			var sent bytes.Buffer
			payload := (&rawClient{t, r.Conn, io.TeeReader(r.in, &sent)}).readFrame(ws.OpText)
			// Unmasked, with no reserved bit, and with the shortest form of its length.
			expect.Equal(t, sent.Bytes(), ws.MustCompileFrame(ws.NewTextFrame(payload)))
			seen = bytes.Contains(payload, []byte(`"`+colour+`"`))
		}
	}
}

func TestHandshake_StatusAndHeadersFollowTheRFC(t *testing.T) { // 4.2, 4.4
	address := getHost(startServer(t).URL)
	const plain = "GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
	for _, c := range []struct {
		old, new     string
		status       int
		header, want string
	}{
		{"", "", 101, "Sec-WebSocket-Accept", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="}, // the RFC's own example
		{"Upgrade: websocket", "upgrade: WebSocket", 101, "Upgrade", "websocket"},
		{"Connection: Upgrade", "Connection: keep-alive, upgrade", 101, "Connection", "Upgrade"},
		{"\r\n\r\n", "\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n", 101, "Sec-WebSocket-Extensions", ""},
		{"\r\n\r\n", "\r\nSec-WebSocket-Protocol: chat, json\r\n\r\n", 101, "Sec-WebSocket-Protocol", "json"},
		{"\r\n\r\n", "\r\nSec-WebSocket-Protocol: chat\r\n\r\n", 101, "Sec-WebSocket-Protocol", ""},
		{"Version: 13", "Version: 8", 426, "Sec-WebSocket-Version", "13"},
		{"dGhlIHNhbXBsZSBub25jZQ==", "c2hvcnQ=", 400, "Sec-WebSocket-Accept", ""},
		{"Sec-WebSocket-Key", "X", 400, "Sec-WebSocket-Accept", ""},
		{"Upgrade: websocket", "Upgrade: h2c", 400, "Sec-WebSocket-Accept", ""},
		{"Connection: Upgrade", "Connection: close", 400, "Sec-WebSocket-Accept", ""},
		{"HTTP/1.1", "HTTP/1.0", 505, "Sec-WebSocket-Accept", ""},
		{"GET", "POST", 405, "Sec-WebSocket-Accept", ""},
	} {
		t.Run(c.new, func(t *testing.T) {
			socket, err := net.Dial("tcp", address)
			expect.NoError(t, err)
			defer socket.Close()
			_, err = io.WriteString(socket, strings.Replace(plain, c.old, c.new, 1))
			expect.NoError(t, err)
			response, err := http.ReadResponse(bufio.NewReader(socket), nil)
			expect.NoError(t, err)
			defer response.Body.Close()
			expect.Equal(t, response.StatusCode, c.status)
			expect.Equal(t, response.Header.Get(c.header), c.want)
		})
	}
}
