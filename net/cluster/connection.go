package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// minPayload is the lowest max_payload that fits an announcement, which is never split.
	minPayload = 1 << 10
	// maxPacketSize keeps one large message from delaying heartbeats on a slow network.
	maxPacketSize = 64 << 10
	retryInterval = 200 * time.Millisecond
	// errorLogInterval limits how often a repeating NATS error is logged.
	errorLogInterval = 10 * time.Second
)

// A connection is a NATS client that is replaced when the server closes it, which nats.go
// treats as final. Only one goroutine uses it, as any of its methods may block.
type connection struct {
	config        Config
	log           *slog.Logger
	inbox         chan *nats.Msg // of every subscription, which keeps a peer's messages in order
	client        *nats.Conn
	subscriptions map[string]*nats.Subscription
	dialedAt      time.Time
	loggedAt      time.Time
}

// An outgoing message is owned by the pump goroutine.
type outgoing struct {
	subject, reply string
	data           []byte
}

// open retries for cluster.timeout, since NATS may be starting too.
func (c *connection) open() error {
	for start := time.Now(); ; time.Sleep(retryInterval) {
		err := c.dial()
		if err == nil {
			return nil
		}
		_, isNetworkError := errors.AsType[net.Error](err)
		isTransient := isNetworkError || errors.Is(err, nats.ErrNoServers) || errors.Is(err, nats.ErrTimeout)
		if !isTransient || time.Since(start) > c.config.Timeout {
			return err
		}
	}
}

func (c *connection) dial() error {
	c.dialedAt = time.Now()
	options, err := c.config.credentialOptions(c.log)
	if err != nil {
		return err
	}
	options = append(options,
		nats.Name("throng "+c.config.Role),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryInterval), nats.ReconnectJitter(retryInterval/2, retryInterval/2),
		nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(), nats.ReconnectOnFlusherError(),
		nats.ReconnectBufSize(-1), // links resend what matters, and the rest would be stale
		nats.PingInterval(c.config.Timeout/2), nats.FlusherTimeout(c.config.Timeout),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil { // otherwise the client is closed, which reopen logs
				c.log.Warn("lost NATS, and will keep trying", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { c.log.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.log.Warn("NATS reported an error", "error", err)
		}),
	)
	client, err := nats.Connect(c.config.NATS, options...)
	if err != nil {
		return fmt.Errorf("cannot connect to NATS: %w: check --nats, and the credentials and TLS files under [cluster]", err)
	}
	// An account's max_payload arrives after Connect has returned, and before the next round trip ends.
	if err := client.FlushTimeout(c.config.Timeout); err != nil {
		client.Close()
		return fmt.Errorf("NATS does not answer: %w", err)
	}
	if limit := client.MaxPayload(); limit < minPayload {
		client.Close()
		return fmt.Errorf("the max_payload of NATS is %d bytes: raise it to at least %d", limit, minPayload)
	}
	c.client, c.subscriptions = client, map[string]*nats.Subscription{}
	return nil
}

// reopen replaces a closed client. A reload that lowers max_payload is not announced to
// clients: the server closes the first connection that exceeds it.
func (c *connection) reopen() {
	if !c.client.IsClosed() || time.Since(c.dialedAt) < retryInterval {
		return
	}
	cause := c.client.LastError()
	if err := c.dial(); err != nil {
		c.logError("NATS closed the connection, and reconnecting failed; retrying", errors.Join(cause, err))
		return
	}
	c.log.Warn("reconnected after NATS closed the connection", "cause", cause, "max_payload", c.client.MaxPayload())
}

// maxPayloadSize returns how many bytes fit in one packet after its header.
func (c *connection) maxPayloadSize() int {
	return int(min(max(c.client.MaxPayload(), minPayload), maxPacketSize)) - headerSize
}

// syncSubscriptions subscribes to exactly the given subjects.
func (c *connection) syncSubscriptions(subjects []string) {
	for subject, subscription := range c.subscriptions {
		if !slices.Contains(subjects, subject) {
			_ = subscription.Unsubscribe() // fails only if the client is closed
			delete(c.subscriptions, subject)
		}
	}
	for _, subject := range subjects {
		if c.subscriptions[subject] != nil {
			continue
		}
		subscription, err := c.client.ChanSubscribe(subject, c.inbox)
		if err != nil {
			c.handleError("cannot subscribe on NATS; retrying", err)
			return
		}
		c.subscriptions[subject] = subscription
	}
}

// publish drops a message that cannot be sent. Its receiver detects the gap, as it does
// for a message that NATS drops.
func (c *connection) publish(message outgoing) {
	var err error
	if message.reply == "" {
		err = c.client.Publish(message.subject, message.data)
	} else {
		err = c.client.PublishRequest(message.subject, message.reply, message.data)
	}
	if err != nil {
		c.handleError("cannot publish on NATS", err)
	}
}

// handleError skips the errors of a disconnected client, as the disconnection is logged.
func (c *connection) handleError(message string, err error) {
	if !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrReconnectBufExceeded) {
		c.logError(message, err)
	}
}

func (c *connection) logError(message string, err error) {
	if time.Since(c.loggedAt) >= errorLogInterval {
		c.loggedAt = time.Now()
		c.log.Error(message, "error", err)
	}
}
