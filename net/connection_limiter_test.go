package net

import (
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestLimits_OneAddressCannotExhaustCapacity(t *testing.T) {
	limiter := newConnectionLimiter(Config{MaxConnections: 100, MaxPerAddress: 1}, &net.TCPAddr{}, slog.New(slog.DiscardHandler))
	permits := map[string]*permit{}
	tryAcquire := func(address string) bool {
		acquired, rejection := limiter.acquire(&http.Request{RemoteAddr: address})
		permits[address] = acquired
		return rejection == nil
	}
	for _, c := range []struct {
		address string
		want    bool
	}{
		{"192.0.2.1:1", true}, {"192.0.2.1:2", false}, {"[::ffff:192.0.2.1]:3", false}, {"192.0.2.2:1", true},
		{"[2001:db8::1]:1", true}, {"[2001:db8::2]:1", false}, {"[2001:db8:0:1::1]:1", true},
		{"127.0.0.1:1", true}, {"127.0.0.1:2", true},
	} {
		expect.True(t, tryAcquire(c.address) == c.want, "%s: want admitted to be %v", c.address, c.want)
	}
	limiter.release(permits["192.0.2.1:1"])
	expect.Equal(t, tryAcquire("192.0.2.1:4"), true)
}

func TestProxy_OnlyTrustedOnesSetTheClientAddress(t *testing.T) {
	config := DefaultConfig()
	config.Proxies, config.MaxPerAddress = []string{"127.0.0.1/32", "::1/128", "10.0.0.0/8"}, 1
	const local = "127.0.0.1:1"
	for _, c := range []struct {
		peer      string
		forwarded []string
		want      string
	}{
		{local, nil, "127.0.0.1"},
		{local, []string{"192.0.2.1"}, "192.0.2.1"},
		{"[::1]:1", []string{"[2001:db8::1]:4711"}, "2001:db8::1"},
		{local, []string{"127.0.0.1, 198.51.100.1, 192.0.2.1"}, "192.0.2.1"},
		{local, []string{"127.0.0.1", "192.0.2.1 , ::ffff:10.0.0.5"}, "192.0.2.1"},
		{local, []string{"127.0.0.1, unknown"}, "0.0.0.0"},
		{local, []string{"127.0.0.2"}, "0.0.0.2"},
		{"127.0.0.2:1", []string{"192.0.2.1"}, "0.0.0.2"},
		{"192.0.2.1:1", []string{"127.0.0.1"}, "192.0.2.1"},
	} {
		limiter := newConnectionLimiter(config, &net.TCPAddr{}, slog.New(slog.DiscardHandler))
		request := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		first, _ := limiter.acquire(request)
		expect.Equal(t, first.address.String(), c.want)
		_, rejection := limiter.acquire(request)
		expect.Equal(t, rejection == nil, c.forwarded == nil)
	}
	config.Proxies = []string{"10.0.0.5"}
	expect.Error(t, config.Validate(), "proxies: want networks")
}

func TestLimits_CapacityLeavesDescriptorsForTheStore(t *testing.T) {
	for _, c := range []struct{ maxConnections, descriptorLimit, want int }{
		{100_000, 1 << 20, 100_000}, {100_000, 20_000, 19_488}, {100_000, 256, 192}, {100, 256, 100},
	} {
		got, _ := computeCapacity(c.maxConnections, c.descriptorLimit)
		expect.Equal(t, got, c.want)
	}
}
