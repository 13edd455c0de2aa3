package throng

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/cli"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/net/bot"
)

func serveCommand(flags *gameFlags) *cobra.Command {
	var bots int
	command := &cobra.Command{
		Short:   "Serve a Throng game",
		Example: "  server --bots 2000\n  server --config throng.toml --set systems.vision.cap=110\n  server --role gateway --nats nats://127.0.0.1:4222 --listen 127.0.0.1:7800",
		RunE: func(command *cobra.Command, _ []string) error {
			if bots < 0 || bots > bot.MaxBots {
				return fmt.Errorf("--bots must be from 0 to %d", bot.MaxBots)
			}
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP) // before the world loads, as SIGHUP would otherwise end the process
			defer signal.Stop(hangups)
			setGCPercent(300) // almost everything allocated during loading stays live
			options := flags.options(flagOverrides(command, map[string]string{
				"listen": "net.listen", "admin": "admin.listen", "data": "data.dir", "role": "cluster.role", "nats": "cluster.nats",
			}))
			p, err := newServerConfig(options)
			switch {
			case err != nil:
				return err
			case p.isNode() && bots > 0:
				return errors.New("--bots needs the world's own process: point the bot command at this one instead")
			case p.isNode():
				return serveNode(command.Context(), p, options, hangups)
			case bots > 0 && len(p.workloads) == 0:
				return errors.New("--bots needs a workload: add one to the game with throng.Bots")
			}
			server, err := newServerUnlessCanceled(command.Context(), p)
			if server == nil {
				return err
			}
			return serve(command.Context(), server, bots, hangups)
		},
	}
	command.Flags().String("listen", "", "`ADDR` for players (net.listen, by default 127.0.0.1:7777)")
	command.Flags().String("admin", "", "`ADDR` for the inspector, metrics and profiles (admin.listen, by default 127.0.0.1:7778)")
	command.Flags().String("data", "", dataFlagUsage)
	command.Flags().String("role", "", "this process's `ROLE` in a cluster: world, gateway or instances (cluster.role)")
	command.Flags().String("nats", "", "`URL` of the cluster's NATS server (cluster.nats)")
	command.Flags().IntVar(&bots, "bots", 0, "also run `N` bots, over real sockets")
	return command
}

// newServerUnlessCanceled returns nil, nil if ctx ends first. The process then exits during
// start-up, which has written nothing yet.
func newServerUnlessCanceled(ctx context.Context, p *serverConfig) (*Server, error) {
	var server *Server
	done := make(chan error, 1)
	go func() {
		var err error
		server, err = newServer(p)
		done <- err
	}()
	select {
	case err := <-done:
		return server, err
	case <-ctx.Done():
		fmt.Println("stopped during start-up")
		return nil, nil
	}
}

func serve(ctx context.Context, server *Server, bots int, hangups <-chan os.Signal) error {
	first := server.world.Tick()
	return runWithBackgroundTasks(ctx, func(ctx context.Context, tasks *sync.WaitGroup) error {
		return server.Serve(ctx, func(url string) {
			tuneGCPercent()
			fmt.Printf("serving on %s\nplay at %s\n", url, viewer.URL(url))
			if server.AdminURL() != "" {
				fmt.Printf("inspector on %s\n", server.AdminURL())
			}
			reload := func() { _, _ = server.Reload() } // it logs the outcome
			tasks.Go(func() { reloadOnSignal(ctx, hangups, reload) })
			tasks.Go(func() {
				showStatus(ctx, func() (fmt.Stringer, int64) {
					status := server.Status()
					return status, max(0, status.Tick-first) / int64(server.config.world.TickRate)
				})
			})
			if bots > 0 {
				tasks.Go(func() { runInProcessBots(ctx, server, url, bots) })
			}
		})
	})
}

func serveNode(ctx context.Context, p *serverConfig, options []Option, hangups <-chan os.Signal) error {
	setGCPercent(100)
	start := time.Now()
	return runWithBackgroundTasks(ctx, func(ctx context.Context, tasks *sync.WaitGroup) error {
		return p.serveNode(ctx, options, func(n node.Node, url, profilesURL string) {
			if url != "" {
				fmt.Printf("serving on %s\n", url)
			}
			if profilesURL != "" {
				fmt.Printf("profiles on %s\n", profilesURL)
			}
			tasks.Go(func() { reloadOnSignal(ctx, hangups, p.credentials.reloadAll) })
			tasks.Go(func() {
				showStatus(ctx, func() (fmt.Stringer, int64) { return n.Status(), int64(time.Since(start).Seconds()) })
			})
		})
	})
}

// runWithBackgroundTasks calls serve, and then cancels the goroutines that it added to tasks. It
// waits for them only if serve succeeded.
func runWithBackgroundTasks(ctx context.Context, serve func(ctx context.Context, tasks *sync.WaitGroup) error) error {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	err := serve(ctx, &tasks)
	stop()
	if err != nil {
		return err // a task may be blocked on a stuck tick
	}
	tasks.Wait()
	fmt.Println("stopped")
	return nil
}

func reloadOnSignal(ctx context.Context, signals <-chan os.Signal, reload func()) {
	for {
		select {
		case <-signals:
			reload()
		case <-ctx.Done():
			return
		}
	}
}

// tuneGCPercent lowers GOGC for a large heap. A large world allocates little, so the default
// would only let the heap double before each collection.
func tuneGCPercent() {
	const maxGarbageBytes, minPercent = 250 << 20, 25
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	setGCPercent(int(min(max(100*maxGarbageBytes/memory.HeapAlloc, minPercent), 100)))
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// showStatus redraws the status line every second on a terminal. Otherwise it prints one in each
// of the first 5 seconds, and then every 10.
func showStatus(ctx context.Context, read func() (status fmt.Stringer, seconds int64)) {
	live, shown := cli.IsTerminal(os.Stdout), int64(0)
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for ctx.Err() == nil {
		<-ticker.C
		status, seconds := read()
		switch {
		case seconds == shown:
		case live:
			fmt.Printf("\r\x1b[K%v", status)
		case seconds <= 5 || seconds%10 == 0:
			fmt.Println(status)
		}
		shown = seconds
	}
	if live {
		fmt.Println()
	}
}

func runInProcessBots(ctx context.Context, server *Server, url string, count int) {
	report, err := bot.Run(ctx, bot.Options{
		Workload: server.config.workloads[0], URLs: []string{url}, Bots: count, Seed: server.config.world.Seed,
		// The bots dial this same process, at an address that its certificate may not list.
		TLS: &tls.Config{InsecureSkipVerify: true},
	})
	if err == nil && (report.Violations > 0 || ctx.Err() == nil) {
		err = report.Err()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		server.config.log.Error("in-process bots failed", "error", err)
	}
}
