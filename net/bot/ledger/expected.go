package ledger

import (
	"errors"
	"fmt"

	"github.com/throng-go/throng/ecs"
)

// expectedState is the state that the server must have, according to a journal.
type expectedState struct {
	accounts []*account // in the order of their first entries
	byRef    map[ecs.Ref]*account
	trades   int
}

// An account is one player's expected state. Spent and Earned are lower bounds: the server has
// more if it saved a trade and crashed before confirming it.
type account struct {
	playerState
	initialCoins int64 // the player's coins before any trade
}

func (b Balance) computeInitialCoins() int64 { return b.Coins + b.Spent - b.Earned }

func (b *expectedState) apply(e entry) error {
	switch p, t := e.Player, e.Trade; {
	case p != nil && (p.Ref == 0 || p.Token == ""):
		return errors.New("a player needs a ref and a token")
	case p != nil && b.byRef[p.Ref] != nil:
		b.byRef[p.Ref].playerState = *p
	case p != nil:
		if b.byRef == nil {
			b.byRef = map[ecs.Ref]*account{}
		}
		b.byRef[p.Ref] = &account{*p, p.computeInitialCoins()}
		b.accounts = append(b.accounts, b.byRef[p.Ref])
	case t == nil:
		return errors.New(`it has neither "player" nor "trade"`)
	case b.byRef[t.From] == nil || b.byRef[t.To] == nil:
		return errors.New("the trade names a player that no earlier line has")
	default:
		b.byRef[t.From].Spent += t.Coins
		b.byRef[t.To].Earned += t.Coins
		b.trades++
	}
	return nil
}

// compare checks each account against the current state of its player, at the same index in
// now.
func (b *expectedState) compare(now []playerState) (faults []string) {
	var expectedTotal, actualTotal int64
	for i, want := range b.accounts {
		got := now[i]
		expectedTotal, actualTotal = expectedTotal+want.initialCoins, actualTotal+got.Coins
		fault := func(format string, args ...any) {
			faults = append(faults, fmt.Sprintf("player %d ", want.Ref)+fmt.Sprintf(format, args...))
		}
		switch {
		case got.Ref != want.Ref:
			fault("is missing: their token now logs in player %d", got.Ref)
		case got.Spent < want.Spent:
			fault("is missing a confirmed trade: they paid %d coins, and the server has %d", want.Spent, got.Spent)
		case got.Earned < want.Earned:
			fault("is missing a confirmed trade: they were paid %d coins, and the server has %d", want.Earned, got.Earned)
		case got.computeInitialCoins() != want.initialCoins:
			fault("has %d coins, and their trades leave %d", got.Coins, want.initialCoins+got.Earned-got.Spent)
		}
	}
	if actualTotal != expectedTotal {
		faults = append([]string{fmt.Sprintf("the total of coins has changed from %d to %d", expectedTotal, actualTotal)}, faults...)
	}
	return faults
}
