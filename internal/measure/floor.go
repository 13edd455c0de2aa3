package main

import (
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/throng-go/throng/internal/cputime"
)

// sinkArgument makes this program the receiving end of measureFloor's sockets. It is a
// separate process so that its CPU is not counted.
const sinkArgument = "(sink)"

// measureFloor returns the baseline cost of sending: the microseconds of CPU per write when a
// frame of frameBytes goes to each of clients sockets ten times a second, and nothing else
// runs.
func (l *harness) measureFloor(clients, frameBytes int) (float64, error) {
	const ticks = 40
	defer l.reset()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	defer time.AfterFunc(time.Minute, func() { _ = listener.Close() }).Stop()
	if _, err := l.startProcess(l.newCommand(os.Args[0], sinkArgument, listener.Addr(), clients)); err != nil {
		return 0, err
	}
	sockets, frame := make([]net.Conn, clients), make([]byte, max(frameBytes, 1))
	for i := range sockets {
		if sockets[i], err = listener.Accept(); err != nil {
			return 0, err
		}
		defer sockets[i].Close()
	}
	clock, start := time.Tick(time.Second/10), cputime.Used()
	for range ticks {
		<-clock
		for _, socket := range sockets {
			if _, err := socket.Write(frame); err != nil {
				return 0, err
			}
		}
	}
	return (cputime.Used() - start).Seconds() * 1e6 / ticks / float64(clients), nil
}

func runSink(address, count string) error {
	clients, err := strconv.Atoi(count)
	ended := make(chan struct{}, clients)
	for i := 0; i < clients && err == nil; i++ {
		var socket net.Conn
		if socket, err = net.Dial("tcp", address); err == nil {
			go func() {
				_, _ = io.Copy(io.Discard, socket)
				ended <- struct{}{}
			}()
		}
	}
	if err == nil {
		<-ended
	}
	return err
}
