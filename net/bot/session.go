package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/throng-go/throng/internal/pack"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
)

type state uint8

const (
	joining state = iota // or resuming
	playing
	dropped
	stopped
)

const loginTimeout = 20 * time.Second

var (
	errSlowLogin     = fmt.Errorf("a login took over %v", loginTimeout)
	errAvatarChanged = errors.New("a bot resumed its session, and the server gave it a different avatar")
)

// runSession is the player's goroutine. It logs in, reads frames and reconnects when
// appropriate, until ctx is cancelled or the player is dropped.
func (p *player) runSession(ctx context.Context) {
	var err error
	if p.conn == nil {
		err = p.login(ctx)
	}
	for err == nil {
		err = p.reconnect(ctx, p.readFrames(ctx))
	}
	if ctx.Err() == nil {
		p.run.recordDrop(err)
		p.setState(dropped)
	}
}

// setState changes the player's state, unless it has been stopped.
func (p *player) setState(next state) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.state != stopped {
		p.state = next
	}
}

func (p *player) hasState(s state) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.state == s
}

func (p *player) login(ctx context.Context) error {
	r := p.run
	before := r.slowLogins.Load()
	r.logins <- struct{}{}
	defer func() { <-r.logins }()
	if r.slowLogins.Load() != before {
		return errSlowLogin // another login timed out while this one was queued, so fail fast
	}
	return p.connectToAnyURL(ctx)
}

// connectToAnyURL tries each URL once, starting with the player's current gateway.
func (p *player) connectToAnyURL(ctx context.Context) (err error) {
	for range p.run.URLs {
		if err = p.connect(ctx, p.run.URLs[p.gateway]); err == nil || !isGatewayFault(err) {
			break
		}
		p.selectNextGateway()
	}
	return err
}

func (p *player) selectNextGateway() { p.gateway = (p.gateway + 1) % len(p.run.URLs) }

// isGatewayFault reports whether err means that the gateway is unavailable, as opposed to
// having rejected the bot.
func isGatewayFault(err error) bool {
	if closed, ok := errors.AsType[*wire.CloseError](err); ok {
		return closed.Code == wire.CloseShuttingDown || closed.Code == wire.CloseTryLater
	}
	return !errors.Is(err, errAvatarChanged)
}

// connect logs in at url, or resumes if the player has been connected before.
func (p *player) connect(ctx context.Context, url string) error {
	r, start, resuming := p.run, time.Now(), p.replica != nil
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errSlowLogin)
	defer cancel()
	options, throttled := client.Options{Name: Name(p.index), Token: p.token, TLS: r.TLS, SharedPoller: true}, new(throttledConn)
	if p.slow {
		options.Dial = throttled.dial
	}
	conn, welcome, err := client.Connect(ctx, url, options)
	if err != nil {
		if err = cmp.Or(context.Cause(ctx), err); errors.Is(err, errSlowLogin) {
			r.slowLogins.Add(1)
		}
		return err
	}
	if resuming && welcome.You.Ref != p.replica.Welcome.You.Ref {
		err = errAvatarChanged
	} else if r.model == nil { // no lock needed: the first player connects before any other starts
		r.model, err = client.NewReplica(welcome)
		r.audit = NewAudit(&welcome.Game, r.Workload)
	}
	if err != nil {
		conn.Close()
		return err
	}
	throttled.bytesPerSecond, p.token = r.Slow.BytesPerSecond, cmp.Or(welcome.You.Token, p.token)
	r.log.recordLogin(time.Since(start), resuming)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.conn, p.replica, p.countsOnly, p.hasObservation = conn, r.model.Fork(welcome.You), false, false
	var ref pack.Writer
	ref.Uint(uint64(welcome.You.Ref))
	p.ownRefSize = copy(p.ownRef[:], ref.Buf)
	if p.state == joining {
		p.state = playing
	}
	return nil
}

// readFrames reads until the connection ends. The script starts with the first frame.
func (p *player) readFrames(ctx context.Context) error {
	conn, started := p.conn, false
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	return conn.Listen(func(message []byte) {
		frame := framePool.Get().(*wire.Frame)
		err := p.handleFrame(frame, message)
		framePool.Put(frame)
		if err != nil {
			p.run.audit.RecordViolation(err)
		}
		if !started && p.replica.Self() != nil {
			started = true
			p.startScript()
		}
	})
}

func (p *player) startScript() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.state == stopped:
	case p.resumeScript != nil:
		p.resumeScript()
	default:
		p.run.crowd.Join(p.index, p.replica.Self().Ref, &p.replica.Welcome.Game, p)
	}
	p.scriptStarted = true
}

// dropConnection closes the socket without logging out, and has the player resume at resumeAt.
func (p *player) dropConnection(resumeAt time.Time) {
	p.mutex.Lock()
	conn, connected := p.conn, p.state == playing
	if connected {
		p.state, p.resumeAt = joining, resumeAt
	}
	p.mutex.Unlock() // Drop waits for the read callback, which takes the mutex
	if connected {
		conn.Drop()
	}
}

// reconnect resumes after the connection has ended with cause, if that was expected or another
// gateway can take over. Otherwise it returns cause.
func (p *player) reconnect(ctx context.Context, cause error) error {
	r, resumeAt := p.run, p.resetConnection()
	closed, _ := errors.AsType[*wire.CloseError](cause)
	switch {
	case ctx.Err() != nil:
		return cause
	case !resumeAt.IsZero():
		sleep(ctx, time.Until(resumeAt))
		return p.connectToAnyURL(ctx)
	case p.slow && (closed == nil || closed.Code == wire.CloseTooSlow || closed.Code == wire.CloseSilent):
		// A server may disconnect a slow reader, which often never receives the close frame.
		return r.log.incrementOnSuccess(&r.log.slowClosed, p.connectToAnyURL(ctx))
	case len(r.URLs) > 1 && isGatewayFault(cause):
		for range 1 + p.index/len(r.URLs)%(len(r.URLs)-1) { // spreads the failed gateway's bots over the others
			p.selectNextGateway()
		}
		return r.log.incrementOnSuccess(&r.log.failovers, p.connectToAnyURL(ctx))
	default:
		return cause
	}
}

// resetConnection clears the per-connection state and pauses the script. It returns the time
// to resume at if a storm dropped the connection, and otherwise zero.
func (p *player) resetConnection() (resumeAt time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.state != stopped {
		p.state = joining
		if p.scriptStarted {
			p.resumeScript = p.run.crowd.pause(p.index)
		}
	}
	resumeAt, p.resumeAt, p.scriptStarted, p.sent, p.counts.inView = p.resumeAt, time.Time{}, false, nil, 0
	return resumeAt
}
