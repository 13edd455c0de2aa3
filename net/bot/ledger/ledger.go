// Package ledger tests that a server never loses a confirmed write. Bots trade coins and
// append each confirmed trade to a journal, which is later compared with the server's state.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// An Economy is how bots trade in one game.
type Economy struct {
	// Pay sends a durable command that gives coins to another player. It must also accept 0
	// coins, which a bot sends to make sure that its avatar has been saved.
	Pay func(c *client.Client, to ecs.Ref, coins int64) (id uint32, err error)
	// Balance reads the balance from a bot's own avatar. self is nil before the first frame.
	Balance func(self *client.Entity) (Balance, bool)
}

// A Balance is a player's coins, with the lifetime totals that they have paid and received.
type Balance struct {
	Coins  int64 `json:"coins"`
	Spent  int64 `json:"spent"`
	Earned int64 `json:"earned"`
}

// Options configure Run and Verify.
type Options struct {
	Economy  Economy
	URL      string
	Journal  string
	Bots     int // how many trade; every player in the journal logs in
	Duration time.Duration
	Seed     int64
}

// setupTimeout limits each login, and the initial commit.
const setupTimeout = time.Minute

var (
	errTimeout  = fmt.Errorf("the server did not answer within %v", setupTimeout)
	errFinished = errors.New("the run is over")
)

type run struct {
	Options
	report             Report
	traders            []*trader // the journal's players first
	confirmed, refused atomic.Int64
}

// Verify logs in the journal's players, and compares their balances with the journal.
func Verify(ctx context.Context, options Options) (*Report, error) {
	b, _, err := readJournal(options.Journal)
	if err != nil {
		return nil, err
	}
	r := &run{Options: options}
	return r.finish(r.loginAndVerify(ctx, &b, len(b.accounts))), nil
}

// Run verifies the journal first, since new trades would hide a lost one, and then trades
// until options.Duration has passed or a connection fails. Server faults are returned in the
// report, not as an error.
func Run(ctx context.Context, options Options) (*Report, error) {
	if options.Bots < 2 || options.Bots > bot.MaxBots || options.Duration <= 0 {
		return nil, fmt.Errorf("--bots must be from 2 to %d, and --duration above zero", bot.MaxBots)
	}
	j, err := openJournal(options.Journal)
	if err != nil {
		return nil, err
	}
	r := &run{Options: options}
	err = r.loginAndVerify(ctx, &j.expected, max(r.Bots, len(j.expected.accounts)))
	if err == nil && r.report.Violations == 0 {
		if err = r.recordPlayers(ctx, j); err == nil {
			err = r.trade(ctx, j)
		}
	}
	return r.finish(err), j.close()
}

// loginAndVerify logs in count players, those in b first and then new ones, and compares their
// balances with b.
func (r *run) loginAndVerify(ctx context.Context, b *expectedState, count int) error {
	const maxConcurrentLogins, maxProblems = 500, 10
	r.traders = make([]*trader, count)
	joining, ctx := errgroup.WithContext(ctx)
	joining.SetLimit(maxConcurrentLogins)
	for i := range count {
		options := client.Options{Name: bot.Name(i)}
		if i < len(b.accounts) {
			options.Token = b.accounts[i].Token
		}
		joining.Go(func() error { return r.join(ctx, i, options) })
	}
	if err := joining.Wait(); err != nil {
		return err
	}
	now := make([]playerState, len(b.accounts))
	for i := range now {
		now[i] = r.traders[i].currentState()
	}
	faults := b.compare(now)
	r.report.Verified, r.report.Violations, r.report.Problems = b.trades, len(faults), faults[:min(len(faults), maxProblems)]
	return nil
}

func (r *run) join(ctx context.Context, index int, options client.Options) error {
	ctx, cancel := context.WithTimeoutCause(ctx, setupTimeout, errTimeout)
	defer cancel()
	c, err := client.Dial(ctx, r.URL, options)
	if err != nil {
		return err
	}
	t := &trader{client: c, economy: &r.Economy, replies: make(chan wire.Reply, 1)}
	r.traders[index] = t
	go t.readLoop()
	return t.awaitBalance(ctx)
}

// recordPlayers writes each player's state to the journal once it is durable. A player whose
// creation a crash undid is thus never in the journal, and has traded with nobody.
func (r *run) recordPlayers(ctx context.Context, j *journal) error {
	ctx, cancel := context.WithTimeoutCause(ctx, setupTimeout, errTimeout)
	defer cancel()
	// A commit covers the whole world, so one confirmed payment makes every player durable.
	for err := r.traders[0].pay(ctx, r.traders[1], 0); err != nil; err = r.traders[0].pay(ctx, r.traders[1], 0) {
		if !isRefusal(err) || !waitBeforeRetry(ctx) {
			return err
		}
	}
	for _, t := range r.traders {
		if err := j.write(entry{Player: new(t.currentState())}); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) trade(ctx context.Context, j *journal) error {
	defer func(start time.Time) { r.report.Seconds = time.Since(start).Seconds() }(time.Now())
	timed, cancel := context.WithTimeout(ctx, r.Duration)
	defer cancel()
	trading, stop := context.WithCancelCause(context.Background())
	defer context.AfterFunc(timed, func() { stop(errFinished) })()
	var bots sync.WaitGroup
	for i := range r.Bots {
		bots.Go(func() { stop(r.payLoop(trading, j, i)) })
	}
	bots.Wait()
	if err := context.Cause(trading); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

func (r *run) payLoop(ctx context.Context, j *journal, index int) error {
	const maxCoins = 10
	payer, random := r.traders[index], rand.New(rand.NewPCG(uint64(r.Seed), uint64(index)))
	for ctx.Err() == nil {
		payee := r.traders[(index+1+random.IntN(r.Bots-1))%r.Bots]
		coins := min(1+random.Int64N(maxCoins), payer.currentState().Coins)
		switch err := payer.pay(ctx, payee, coins); {
		case isRefusal(err): // for example, while the store is down
			r.refused.Add(1)
			waitBeforeRetry(ctx)
		case err != nil:
			return err
		case coins > 0:
			if err := j.write(entry{Trade: &trade{payer.ref(), payee.ref(), coins}}); err != nil {
				return err
			}
			r.confirmed.Add(1)
		}
	}
	return nil
}

// waitBeforeRetry sleeps briefly, and returns false if ctx is cancelled first.
func waitBeforeRetry(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(100 * time.Millisecond):
		return true
	}
}

// finish disconnects and completes the report. One failure ends the run for every trader, so
// all count as dropped.
func (r *run) finish(failure error) *Report {
	for _, t := range r.traders {
		if t != nil {
			t.close()
		}
	}
	report := &r.report
	report.Confirmed, report.Refused, report.Clients = r.confirmed.Load(), r.refused.Load(), len(r.traders)
	if failure != nil {
		report.Clients, report.Dropped = 0, len(r.traders)
		report.Problems = append(report.Problems, "cut short: "+failure.Error())
	}
	return report
}
