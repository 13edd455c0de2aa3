package auth

import (
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Network returns the prefix that per-address limits count address under: the address itself
// for IPv4, or its /64 for IPv6, since one host has a whole /64. Loopback and the zero
// address are exempt.
func Network(address netip.Addr) (network netip.Prefix, exempt bool) {
	address = address.Unmap()
	network, _ = address.Prefix(min(address.BitLen(), 64)) // fails only for more bits than it has
	return network, !address.IsValid() || address.IsLoopback()
}

// IsLoopbackHost reports whether a host name or address can only be this machine.
func IsLoopbackHost(host string) bool {
	address, _ := netip.ParseAddr(host) // the zero Addr is not loopback
	return strings.EqualFold(host, "localhost") || address.IsLoopback()
}

// A networkRateLimiter keeps a token bucket for each network. It deletes the full ones
// whenever the map has doubled.
type networkRateLimiter struct {
	perHour int

	mutex          sync.Mutex
	byNetwork      map[netip.Prefix]*rate.Limiter
	sweepThreshold int
}

func newNetworkRateLimiter(perHour int) *networkRateLimiter {
	return &networkRateLimiter{perHour: perHour, byNetwork: map[netip.Prefix]*rate.Limiter{}}
}

func (n *networkRateLimiter) allow(from netip.Addr, now time.Time) bool {
	network, exempt := Network(from)
	if exempt {
		return true
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if len(n.byNetwork) > n.sweepThreshold { // a full bucket is equivalent to no entry
		maps.DeleteFunc(n.byNetwork, func(_ netip.Prefix, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(n.perHour) })
		n.sweepThreshold = 2 * len(n.byNetwork)
	}
	if n.byNetwork[network] == nil {
		n.byNetwork[network] = rate.NewLimiter(rate.Limit(float64(n.perHour)/time.Hour.Seconds()), n.perHour)
	}
	return n.byNetwork[network].AllowN(now, 1)
}
