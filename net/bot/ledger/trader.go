package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

// A trader is one bot's connection. It has at most one request in flight.
type trader struct {
	client  *client.Client
	economy *Economy
	replies chan wire.Reply // closed when the connection ends
	readErr error           // the read error; valid once replies is closed

	mutex      sync.Mutex
	balance    Balance
	hasBalance bool
}

func (t *trader) ref() ecs.Ref { return t.client.Welcome.You.Ref }

func (t *trader) readLoop() {
	defer close(t.replies)
	for {
		frame, err := t.client.Next()
		t.readErr = err
		if err != nil {
			return
		}
		t.mutex.Lock()
		t.balance, t.hasBalance = t.economy.Balance(t.client.Self())
		t.mutex.Unlock()
		for _, reply := range frame.Replies {
			t.replies <- reply
		}
	}
}

func (t *trader) currentState() playerState {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return playerState{t.ref(), t.client.Welcome.You.Token, t.balance}
}

// awaitReply waits for the reply to request id, unless sending it failed with err. A refusal
// is returned as a *wire.Refusal.
func (t *trader) awaitReply(ctx context.Context, id uint32, err error) error {
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case reply, open := <-t.replies:
		switch {
		case !open:
			return t.readErr
		case reply.ID != id:
			return errors.New("a reply arrived out of order")
		case reply.Refusal != nil:
			return reply.Refusal
		}
		return nil
	}
}

func (t *trader) pay(ctx context.Context, to *trader, coins int64) error {
	id, err := t.economy.Pay(t.client, to.ref(), coins)
	return t.awaitReply(ctx, id, err)
}

// awaitBalance sets the view size to 1, to avoid the other bots' traffic, and waits until the
// balance has been replicated.
func (t *trader) awaitBalance(ctx context.Context) error {
	id, err := t.client.Request("view_size", map[string]int{"size": 1})
	if err = t.awaitReply(ctx, id, err); err != nil && !isRefusal(err) {
		return err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.hasBalance {
		return errors.New("players have no coins here: is the server running another game?")
	}
	return nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*wire.Refusal](err)
	return refused
}

func (t *trader) close() {
	t.client.Close()
	for range t.replies {
		continue // drain until readLoop has returned
	}
}
