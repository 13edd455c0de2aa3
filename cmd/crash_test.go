package cmd_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot/ledger"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/persist/storetest"
)

var kills = flag.Int("kills", 4, "how many times to kill the server on each store")

// A process is a running plaza that is small enough for everyone to see each other.
type process struct {
	*exec.Cmd
	url string
}

func startPlaza(t *testing.T, flags string) *process {
	t.Helper()
	p := &process{Cmd: newCommand(t, "server --listen 127.0.0.1:0 --admin= --set world.tick_rate=30 --set world.width=200 --set world.height=200 "+flags)}
	p.Stderr = t.Output()
	pipe, err := p.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, p.Start())
	t.Cleanup(p.kill)
	line, err := bufio.NewReader(pipe).ReadString('\n')
	expect.NoError(t, err)
	p.url = strings.TrimSpace(strings.TrimPrefix(line, "serving on "))
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended already
	_ = p.Wait()
}

func runOnBothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("Pebble", func(t *testing.T) { test(t, "--data "+t.TempDir()) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, "--set data.url="+storetest.StartPostgres(t).URL) })
}

// ledgerFiles are the journal and report files shared by a series of ledger runs.
type ledgerFiles struct {
	t               *testing.T
	journal, report string
}

func newLedgerFiles(t *testing.T) ledgerFiles {
	dir := t.TempDir()
	return ledgerFiles{t, filepath.Join(dir, "journal"), filepath.Join(dir, "report")}
}

// start returns a function that waits for the bot, and returns its report.
func (b ledgerFiles) start(server *process, flags string) (bot *exec.Cmd, wait func() (ledger.Report, error)) {
	bot = newCommand(b.t, fmt.Sprint("bot ledger --bots 20 --url ", server.url, " --journal ", b.journal, " --report ", b.report, " ", flags))
	expect.NoError(b.t, os.RemoveAll(b.report))
	expect.NoError(b.t, bot.Start())
	return bot, func() (report ledger.Report, failure error) {
		failure = bot.Wait()
		text, err := os.ReadFile(b.report)
		expect.NoError(b.t, err)
		expect.NoError(b.t, json.Unmarshal(text, &report))
		expect.True(b.t, report.Violations == 0, "%q", report.Problems)
		return report, failure
	}
}

func (b ledgerFiles) mustVerify(server *process, trades int64) {
	_, wait := b.start(server, "--verify")
	report, err := wait()
	expect.True(b.t, err == nil && int64(report.Verified) == trades, "%d trades were confirmed, and --verify says %v%q", trades, &report, report.Problems)
}

func (b ledgerFiles) waitForTrades() {
	count := func() int {
		text, _ := os.ReadFile(b.journal) // the bot may have yet to make it
		return bytes.Count(text, []byte(`"trade"`))
	}
	before := count()
	expect.WaitUntil(b.t, "more trades are confirmed", func() bool { return count() > before+20 })
}

func TestCrash_KilledServerKeepsConfirmedTrades(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, store string) {
		files, server, confirmed := newLedgerFiles(t), startPlaza(t, store), int64(0)
		market := openMarket(t, server.url)
		for round := range *kills {
			tradingDone := make(chan bool)
			go func() { market.tradeUntilDisconnected(); close(tradingDone) }()
			_, wait := files.start(server, "--duration 1h")
			if round%4 != 0 { // otherwise the kill comes during login or player creation
				files.waitForTrades()
			}
			time.Sleep(rand.N(300 * time.Millisecond))
			server.kill()
			report, err := wait()
			expect.True(t, err != nil && report.Dropped == 20, "the bot did not notice that the server died: %v", &report)
			confirmed += report.Confirmed
			<-tradingDone

			server = startPlaza(t, store)
			files.mustVerify(server, confirmed)
			market.rejoinAndVerify(server.url)
		}
		expect.True(t, market.sales > 0 || *kills < 2, "nothing was sold")
		t.Logf("%d kills, %d payments and %d sales confirmed", *kills, confirmed, market.sales)
	})
}

func TestPostgreSQL_TradesResumeAfterRestart(t *testing.T) {
	database := storetest.StartPostgres(t)
	files, store := newLedgerFiles(t), "--set data.url="+database.URL
	server := startPlaza(t, store)
	waitForHealth := func(want int) {
		expect.WaitUntil(t, fmt.Sprint("/healthz answers ", want), func() bool {
			code, body := httpGet(t, strings.NewReplacer("ws:", "http:", "/ws", "/healthz").Replace(server.url))
			expect.True(t, !strings.Contains(body, storetest.Password), "/healthz gives the password away: %s", body)
			return code == want
		})
	}
	walker, err := client.Dial(t.Context(), server.url, client.Options{})
	expect.NoError(t, err)
	defer walker.Close()
	bot, wait := files.start(server, "--duration 1h")
	files.waitForTrades()

	database.Stop()
	waitForHealth(http.StatusServiceUnavailable)
	expect.NoError(t, callCommand(walker, plaza.Walk, space.Point{}))
	expect.Error(t, callCommand(walker, plaza.Pay, plaza.Payment{}), "cannot save just now")
	database.Start()
	waitForHealth(http.StatusOK)
	files.waitForTrades()

	expect.NoError(t, bot.Process.Signal(os.Interrupt))
	report, err := wait()
	expect.NoError(t, err)
	server.kill()
	files.mustVerify(startPlaza(t, store), report.Confirmed)
}

func TestShutdown_SIGTERMSavesEverything(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	runOnBothStores(t, func(t *testing.T, store string) {
		server := startPlaza(t, store+" --set systems.persist.interval=1h") // so that only the last save can hold these
		var players [2]*client.Client
		for i := range players {
			players[i] = joinPlayer(t, server.url, "")
			expect.NoError(t, callCommand(players[i], plaza.OpenStall, plaza.Opening{Sign: fmt.Sprint("Stall ", i)}))
		}
		players[0].Drop()
		expect.NoError(t, server.Process.Signal(syscall.SIGTERM))
		expect.Error(t, readUntil(players[1], func() bool { return false }), "shutting down")
		expect.NoError(t, server.Wait())

		server = startPlaza(t, store)
		for i, before := range players {
			after := joinPlayer(t, server.url, before.Welcome.You.Token)
			expect.Equal(t, after.Self().Ref, before.Self().Ref)
			expect.Equal(t, after.Self().Get("Stall", "sign"), any(fmt.Sprint("Stall ", i)))
		}
	})
}
