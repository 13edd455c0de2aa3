package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng/net/wire"
)

// An encoding is a wire format and transport. Bots do not support JSON, so these clients are
// plain sockets that send walk commands to the plaza and discard what they read.
type encoding struct {
	name         string
	json, secure bool
}

func (l *harness) measureEncodings() (string, error) {
	tlsConfig, err := l.generateCertificate()
	if err != nil {
		return "", err
	}
	t := newTable("Encoding | Clients | CPU, µs | Bytes a second | Peak MB")
	for _, e := range []encoding{{name: "MessagePack"}, {name: "MessagePack over TLS", secure: true}, {name: "JSON", json: true}} {
		for _, clients := range []int{400, 4000} {
			u, bytes, err := l.measureEncoding(e, clients, tlsConfig)
			if err != nil {
				return "", err
			}
			t.add(e.name, clients, u.perClient(clients), bytes, u.peakMB)
		}
	}
	return t.String(), nil
}

func (l *harness) generateCertificate() (*tls.Config, error) {
	root, err := l.runCommand("go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	generate := l.newCommand("go", "run", filepath.Join(strings.TrimSpace(string(root)), "src/crypto/tls/generate_cert.go"), "--host=127.0.0.1", "--ecdsa-curve=P256")
	generate.Dir = l.dir
	if generate.Run() != nil {
		return nil, fmt.Errorf("%v failed", generate)
	}
	certificate, err := os.ReadFile(l.path("cert.pem"))
	tlsConfig := &tls.Config{RootCAs: x509.NewCertPool()}
	tlsConfig.RootCAs.AppendCertsFromPEM(certificate)
	return tlsConfig, err
}

func (l *harness) measureEncoding(e encoding, clients int, tlsConfig *tls.Config) (_ usage, bytesPerClient float64, _ error) {
	defer l.reset()
	scheme, dialer, flags := "ws://", ws.Dialer{TLSConfig: tlsConfig}, []any{}
	if e.secure {
		scheme, flags = "wss://", []any{"--set", "net.tls_cert=" + l.path("cert.pem"), "--set", "net.tls_key=" + l.path("key.pem")}
	}
	if e.json {
		dialer.Protocols = []string{wire.ProtocolJSON}
	}
	s, err := l.startServer(flags...)
	if err != nil {
		return usage{}, 0, err
	}
	ctx, stop := context.WithCancelCause(l.ctx)
	defer stop(nil)
	var received atomic.Int64
	for range clients {
		socket, _, _, err := dialer.Dial(ctx, fmt.Sprint(scheme, s.address, "/ws"))
		if err != nil {
			return usage{}, 0, err
		}
		go func() { stop(e.sendWalkCommands(ctx, socket)) }()
		go func() { stop(countReceivedBytes(socket, &received)) }()
	}
	time.Sleep(sampleWindow)
	received.Store(0)
	usages, err := sampleUsage(s.Proc)
	if err != nil {
		return usage{}, 0, err
	}
	return usages[0], float64(received.Load()) / sampleWindow.Seconds() / float64(clients), context.Cause(ctx)
}

func (e encoding) sendWalkCommands(ctx context.Context, socket net.Conn) error {
	defer socket.Close()
	op, encode := ws.OpBinary, msgpack.Marshal
	if e.json {
		op, encode = ws.OpText, json.Marshal
	}
	for request := []any{wire.HelloName, map[string]int{"version": wire.Version}}; ctx.Err() == nil; {
		message, err := encode(request)
		if err == nil {
			err = wsutil.WriteClientMessage(socket, op, message)
		}
		if err != nil {
			return err
		}
		time.Sleep(time.Second + rand.N(8*time.Second))
		request = []any{"walk", map[string]int{"x": rand.N(2048), "y": rand.N(1536)}}
	}
	return nil
}

func countReceivedBytes(socket net.Conn, received *atomic.Int64) error {
	for buffer := make([]byte, 8<<10); ; {
		size, err := socket.Read(buffer)
		received.Add(int64(size))
		if err != nil {
			return err
		}
	}
}
