package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
)

// A harness builds and runs the measured programs, in a temporary directory.
type harness struct {
	ctx     context.Context
	dir     string
	running []*exec.Cmd
}

func newHarness(ctx context.Context) (*harness, error) {
	dir, err := os.MkdirTemp("", "throng-measure")
	if err != nil {
		return nil, err
	}
	l := &harness{ctx: ctx, dir: dir}
	if _, err = l.runCommand("go", "build", "-o", dir, "./cmd/server", "./cmd/bot", "github.com/nats-io/nats-server/v2"); err != nil {
		l.close()
	}
	return l, err
}

func (l *harness) close() {
	l.reset()
	_ = os.RemoveAll(l.dir)
}

// stopProcesses kills the processes of the current measurement.
func (l *harness) stopProcesses() {
	for _, command := range l.running {
		_, _ = command.Process.Kill(), command.Wait()
	}
	l.running = nil
}

// reset calls stopProcesses, and deletes the data directory.
func (l *harness) reset() {
	l.stopProcesses()
	_ = os.RemoveAll(l.path("data"))
}

func (l *harness) path(name string) string { return filepath.Join(l.dir, name) }

func (l *harness) newCommand(program string, args ...any) *exec.Cmd {
	command := exec.CommandContext(l.ctx, program)
	for _, arg := range args {
		command.Args = append(command.Args, fmt.Sprint(arg))
	}
	return command
}

func (l *harness) runCommand(program string, args ...any) ([]byte, error) {
	command := l.newCommand(program, args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return output, err
}

// startProcess runs command until the next stopProcesses.
func (l *harness) startProcess(command *exec.Cmd) (procfs.Proc, error) {
	if err := command.Start(); err != nil {
		return procfs.Proc{}, err
	}
	l.running = append(l.running, command)
	return procfs.NewProc(command.Process.Pid)
}

func findFreeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

// A server is a server process that is ready for clients.
type server struct {
	procfs.Proc
	address *net.TCPAddr
	startup time.Duration
}

// startServer starts a server, and waits until /healthz returns any status but 503.
func (l *harness) startServer(flags ...any) (s server, err error) {
	if s.address, err = findFreeAddress(); err != nil {
		return s, err
	}
	start := time.Now()
	command := l.newCommand(l.path("server"), append(flags, "--listen", s.address, "--admin=", "--data", l.path("data"))...)
	command.Stderr = os.Stderr
	s.Proc, err = l.startProcess(command)
	for ; err == nil; time.Sleep(20 * time.Millisecond) {
		if response, failure := http.Get(fmt.Sprint("http://", s.address, "/healthz")); failure == nil {
			_ = response.Body.Close()
			if response.StatusCode != http.StatusServiceUnavailable {
				s.startup = time.Since(start)
				return s, nil
			}
		}
		err = l.ctx.Err()
		if time.Since(start) > time.Minute {
			err = fmt.Errorf("server %v did not get ready", flags)
		}
	}
	return s, err
}

// sampleWindow is how long CPU usage is measured: 100 ticks.
const sampleWindow = 10 * time.Second

// A usage is one process's resource usage during a sampleWindow.
type usage struct{ cores, writtenKB, peakMB float64 } // cores and writtenKB are per second

// perClient returns the CPU for each client and tick, in microseconds.
func (u usage) perClient(clients int) float64 { return u.cores * 1e5 / float64(clients) }

func sampleUsage(processes ...procfs.Proc) ([]usage, error) {
	usages := make([]usage, len(processes))
	for _, sign := range []float64{-1, 1} {
		for i, process := range processes {
			stat, statErr := process.Stat()
			status, statusErr := process.NewStatus()
			io, ioErr := process.IO()
			if err := errors.Join(statErr, statusErr, ioErr); err != nil {
				return nil, err
			}
			u, share := &usages[i], sign/sampleWindow.Seconds()
			*u = usage{u.cores + share*stat.CPUTime(), u.writtenKB + share*float64(io.WChar)/1e3, float64(status.VmHWM) / (1 << 20)}
		}
		if sign < 0 {
			time.Sleep(sampleWindow)
		}
	}
	return usages, nil
}
