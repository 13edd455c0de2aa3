package ledger_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot/ledger"
	"github.com/throng-go/throng/throngtest"
)

// A fixture is a plaza server that can be restarted with an injected fault.
type fixture struct {
	ledger.Options
	t    *testing.T
	data throng.Option
	stop func()
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	b := &fixture{t: t, data: throngtest.Data(t), stop: func() {}}
	b.Options = ledger.Options{Economy: plaza.Economy, Journal: filepath.Join(t.TempDir(), "journal"), Bots: 4, Duration: 300 * time.Millisecond}
	b.restart(func(*ecs.World, ecs.Ref, *plaza.Bag) {})
	return b
}

func (b *fixture) restart(atLogin func(*ecs.World, ecs.Ref, *plaza.Bag)) {
	b.stop()
	fault := ecs.SetupFunc(func(w *ecs.World) { w.OnAdd(func(ref ecs.Ref, bag *plaza.Bag) { atLogin(w, ref, bag) }) })
	server := throngtest.Serve(b.t, plaza.Game(), b.data, throng.Use("fault", fault), throng.Set("world.tick_rate=50"))
	b.URL, b.stop = server.URL, server.Stop
}

func (b *fixture) trade() (confirmed int) {
	for confirmed == 0 {
		report, err := ledger.Run(b.t.Context(), b.Options)
		expect.NoError(b.t, err)
		expect.NoError(b.t, report.Err())
		confirmed = int(report.Confirmed)
	}
	return confirmed
}

func (b *fixture) verify() *ledger.Report {
	report, err := ledger.Verify(b.t.Context(), b.Options)
	expect.NoError(b.t, err)
	return report
}

func TestJournal_SurvivesTornLineAndServerRestart(t *testing.T) {
	b := newFixture(t)
	trades := 0
	for _, corrupt := range []func([]byte) []byte{
		func(text []byte) []byte { return append(text, `{"trade":{"from":1,"to":2,"coins":9`...) },
		func(text []byte) []byte {
			return append([]byte("\ufeff"), bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))...)
		},
		bytes.Clone,
	} {
		trades += b.trade()
		text, err := os.ReadFile(b.Journal)
		expect.NoError(t, err)
		info, _ := os.Stat(b.Journal)
		expect.True(t, info.Mode().Perm() == 0o600 || runtime.GOOS == "windows", "the tokens have mode %v", info.Mode())
		expect.NoError(t, os.WriteFile(b.Journal, corrupt(text), 0o644))
		expect.NoError(t, os.Chmod(b.Journal, 0o644))
		b.restart(func(*ecs.World, ecs.Ref, *plaza.Bag) {})
		expect.Equal(t, *b.verify(), ledger.Report{Clients: b.Bots, Verified: trades, Problems: nil})
		b.Bots++
	}
}

func TestVerify_DetectsInjectedFaults(t *testing.T) {
	for want, fault := range map[string]func(*ecs.World, ecs.Ref, *plaza.Bag){
		"the total of coins has changed from 400 to 404": func(_ *ecs.World, _ ecs.Ref, bag *plaza.Bag) { bag.SetCoins(bag.Coins() + 1) },
		"is missing a confirmed trade": func(_ *ecs.World, _ ecs.Ref, bag *plaza.Bag) { // the total stays right
			bag.SetCoins(100)
			bag.SetSpent(0)
			bag.SetEarned(0)
		},
	} {
		t.Run(want, func(t *testing.T) {
			b := newFixture(t)
			b.trade()
			b.restart(fault)
			expect.Error(t, b.verify().Err(), want)
			report, err := ledger.Run(t.Context(), b.Options)
			expect.NoError(t, err)
			expect.True(t, report.Violations > 0 && report.Confirmed == 0, "trading went on over a fault: %v", report)
		})
	}
}

func TestJournal_InvalidFileIsNotModified(t *testing.T) {
	options := ledger.Options{Journal: filepath.Join(t.TempDir(), "notes"), Bots: 2, Duration: time.Second}
	_, err := ledger.Verify(t.Context(), options)
	expect.Error(t, err, "cannot read the journal")
	for _, text := range []string{"my notes", `{"clients": 1}`, "{\n}", `{"trade":{"from":1,"to":2,"coins":3}}`} {
		expect.NoError(t, os.WriteFile(options.Journal, []byte(text), 0o600))
		_, err := ledger.Run(t.Context(), options)
		expect.Error(t, err, "line 1 is not an entry")
		after, _ := os.ReadFile(options.Journal)
		expect.Equal(t, string(after), text)
	}
}
