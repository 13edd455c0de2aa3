package cluster

import (
	"bytes"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"github.com/throng-go/throng/internal/expect"
)

// newOfflineBus returns a bus with no NATS behind it, so that a test decides what arrives.
func newOfflineBus() *Bus { return newBus(DefaultConfig(), slog.New(slog.DiscardHandler)) }

func newOfflineLink() *Link { return newOfflineBus().newLink("peer", "link") }

// runFor advances a bus's clock as its goroutine would.
func (b *Bus) runFor(duration time.Duration, natsAnswers bool) {
	for range duration / pumpInterval {
		b.clock.advance(b.clock.observedAt.Add(pumpInterval))
		if natsAnswers {
			b.clock.recordEcho()
		}
		b.checkDeadlines()
	}
}

func TestLink_DeliversInOrderDespiteLossAndChangingPacketSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends, now := [2]*Link{newOfflineLink(), newOfflineLink()}, time.Now()
		var sent, got, delayed [2][][]byte
		runRound := func(isReliable bool) {
			now = now.Add(heartbeatInterval)
			for from, l := range ends {
				payloadSize := rapid.IntRange(1, 40).Draw(t, "payload size")
				var arrived, late [][]byte
				for _, out := range l.advance(nil, payloadSize, now) {
					expect.True(t, len(out.data) <= headerSize+payloadSize, "a packet has %d bytes, with a payload size of %d", len(out.data), payloadSize)
					if isReliable || rapid.Bool().Draw(t, "arrives") {
						arrived = append(arrived, out.data)
					}
					if !isReliable && rapid.Bool().Draw(t, "arrives late") {
						late = append(late, out.data)
					}
				}
				for _, data := range slices.Concat(arrived, delayed[from]) {
					ends[1-from].handlePacket(data)
				}
				messages, err := ends[1-from].Receive()
				expect.NoError(t, err)
				delayed[from], got[from] = late, append(got[from], messages...)
			}
		}
		for range rapid.IntRange(1, 20).Draw(t, "rounds") {
			from, message := rapid.IntRange(0, 1).Draw(t, "from"), rapid.SliceOfN(rapid.Byte(), 0, 70).Draw(t, "message")
			ends[from].Send(message)
			sent[from] = append(sent[from], message)
			runRound(false)
		}
		for range 6 {
			runRound(true)
		}
		for from, l := range ends {
			expect.True(t, slices.EqualFunc(got[from], sent[from], bytes.Equal), "got %v, want %v", got[from], sent[from])
			acked, total := l.Offsets()
			expect.Equal(t, acked, total)
		}
	})
}

func TestLink_SlowNetworkCausesNoRetransmission(t *testing.T) {
	l, now := newOfflineLink(), time.Now()
	l.Send(make([]byte, 2*sendWindow))
	sentBytes := 0
	for second := range 10 {
		for _, out := range l.advance(nil, 1<<10, now.Add(time.Duration(second)*time.Second)) {
			sentBytes += len(out.data) - headerSize
		}
	}
	expect.Equal(t, sentBytes, sendWindow)
}

func TestLink_UnreadMessagesStopTheSender(t *testing.T) {
	sender, receiver, now := newOfflineLink(), newOfflineLink(), time.Now()
	const messageCount = 32
	for range messageCount {
		sender.Send(make([]byte, 1<<20))
	}
	transfer := func() int {
		for range 10 {
			now = now.Add(heartbeatInterval)
			for _, pair := range [][2]*Link{{sender, receiver}, {receiver, sender}} {
				for _, out := range pair[0].advance(nil, maxPacketSize, now) {
					pair[1].handlePacket(out.data)
				}
			}
		}
		messages, err := receiver.Receive()
		expect.NoError(t, err)
		return len(messages)
	}
	first := transfer()
	expect.True(t, first<<20 <= congestionThreshold+sendWindow, "%d MB were accepted unread", first)
	expect.Equal(t, first+transfer(), messageCount)
}

func TestLink_SilenceCountsOnlyWhileNATSAnswers(t *testing.T) {
	l := newOfflineLink()
	l.bus.runFor(50*time.Second, false)
	l.bus.runFor(4*time.Second, true)
	expect.NoError(t, l.err)
	l.bus.runFor(2*time.Second, true)
	expect.Error(t, l.err, "silent", "cluster.timeout")

	l = newOfflineLink()
	l.bus.runFor(61*time.Second, false)
	expect.Error(t, l.err, "NATS", "cluster.outage_limit")
}

func TestLink_PauseOfThisProcessIsNotAnOutage(t *testing.T) {
	l := newOfflineLink()
	l.bus.clock.advance(l.bus.clock.observedAt.Add(2 * time.Minute))
	l.bus.runFor(time.Second, true)
	expect.NoError(t, l.err)
	l.handlePacket(packet{flags: flagReset}.encode())
	expect.Error(t, l.err, "this process was paused for 2m0s")
}

func TestBus_OverdueKeepAliveClosesLinks(t *testing.T) {
	l, peer := newOfflineLink(), newOfflineLink()
	l.bus.KeepAlive(time.Second)
	for range 7 {
		expect.NoError(t, peer.err)
		l.handlePacket(packet{attempt: 1}.encode())
		l.bus.runFor(time.Second, true)
		for _, out := range l.advance(nil, maxPacketSize, time.Now()) {
			peer.handlePacket(out.data)
		}
	}
	expect.Error(t, peer.err, "its tick has not ended")
}

func TestStream_ReportsEveryGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newOfflineBus()
		s, missed := &Stream{bus: b}, false
		for range rapid.IntRange(1, 20).Draw(t, "messages") {
			message, whole := rapid.SliceOfN(rapid.Byte(), 1, 70).Draw(t, "message"), true
			b.Broadcast(message)
			for _, out := range b.broadcast.takePackets(nil, rapid.IntRange(8, 40).Draw(t, "payload size")) {
				if lost := rapid.IntRange(0, 5).Draw(t, "lost") == 0; lost {
					whole = false
				} else {
					s.handlePacket(&nats.Msg{Data: out.data})
				}
			}
			var want []Broadcast
			if whole {
				want = []Broadcast{{message, missed}}
			}
			expect.Equal(t, s.Receive(), want)
			missed = !whole
		}
	})
}

func FuzzPackets(f *testing.F) {
	seed := newOfflineLink()
	seed.Send([]byte("a message in two parts"))
	packets := seed.advance(nil, 16, time.Now())
	f.Add(packets[0].data, packets[1].data)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		l := newOfflineLink()
		s := &Stream{bus: l.bus}
		l.Send([]byte("waiting for its acknowledgement"))
		for _, data := range [][]byte{first, second} {
			l.advance(nil, 16, time.Now())
			l.handlePacket(data)
			s.handlePacket(&nats.Msg{Data: data})
		}
		messages, _ := l.Receive()
		expect.True(t, len(slices.Concat(messages...)) <= len(first)+len(second), "it received more than was sent: %q", messages)
		expect.True(t, l.acked <= l.sent && l.sent <= l.queuedOffset(), "the link is left as %+v", l)
	})
}
