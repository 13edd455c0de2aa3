package net

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/throng-go/throng/net/auth"
)

// trustedProxies are the networks whose X-Forwarded-For header is trusted.
type trustedProxies []netip.Prefix

func parseProxies(networks []string) (prefixes trustedProxies, err error) {
	prefixes = make(trustedProxies, len(networks))
	for i := 0; i < len(prefixes) && err == nil; i++ {
		prefixes[i], err = netip.ParsePrefix(networks[i])
	}
	return prefixes, err
}

func (p trustedProxies) contains(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// findClient returns the last address in r's forwarding chain that is not a trusted proxy.
// Each proxy appends to X-Forwarded-For, so the client controls every earlier entry.
func (p trustedProxies) findClient(r *http.Request) netip.Addr {
	address := parseHop(r.RemoteAddr)
	for _, header := range slices.Backward(r.Header.Values("X-Forwarded-For")) {
		for _, hop := range slices.Backward(strings.Split(header, ",")) {
			if !p.contains(address) {
				return address
			}
			address = parseHop(strings.TrimSpace(hop))
		}
	}
	return address
}

// parseHop parses an address with an optional port. All invalid values map to 0.0.0.0, so
// they share its limits.
func parseHop(hop string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(hop); err == nil {
		return withPort.Addr().Unmap()
	}
	if address, err := netip.ParseAddr(hop); err == nil {
		return address.Unmap()
	}
	return netip.IPv4Unspecified()
}

// resolveClient returns the address that limits apply to. It is a loopback address, which
// is exempt from them, only for a direct connection from this machine.
func (l *connectionLimiter) resolveClient(r *http.Request) netip.Addr {
	peer := parseHop(r.RemoteAddr)
	if l.proxies.contains(peer) && len(r.Header["X-Forwarded-For"]) > 0 {
		return removeExemption(l.proxies.findClient(r))
	}
	if peer.IsLoopback() && isFromLocalProxy(r) || peer.IsPrivate() && hasProxyHeader(r) {
		l.proxyLog.Do(func() {
			l.log.Warn("connections appear to come through a reverse proxy, so all its clients share the limits of one address: "+
				"if it is yours, have it set X-Forwarded-For and list it in net.proxies", "peer", peer)
		})
		return removeExemption(peer)
	}
	return peer
}

// removeExemption maps 127.a.b.c to 0.a.b.c and ::1 to ::, from which no client can connect.
// So a gateway's world, which gets only the address, applies its limits too.
func removeExemption(address netip.Addr) netip.Addr {
	switch {
	case !address.IsLoopback():
		return address
	case address.Is4():
		octets := address.As4()
		octets[0] = 0
		return netip.AddrFrom4(octets)
	default:
		return netip.IPv6Unspecified()
	}
}

var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"}

func hasProxyHeader(r *http.Request) bool {
	return slices.ContainsFunc(proxyHeaders, func(name string) bool { return len(r.Header[name]) > 0 })
}

// isFromLocalProxy reports whether r, which is from loopback, appears to be on another client's behalf.
func isFromLocalProxy(r *http.Request) bool {
	if page, err := url.Parse(r.Header.Get("Origin")); err == nil && (isRemoteHost(page.Host) || hasPageCookie(r, page)) {
		return true
	}
	return hasProxyHeader(r) || isRemoteHost(r.Host) || isFromAnotherUser(r)
}

func isRemoteHost(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host != "" && !auth.IsLoopbackHost(host) && !net.ParseIP(host).IsUnspecified()
}

// isFromAnotherUser detects a proxy that changes no header, by the unprivileged user that it runs as.
func isFromAnotherUser(r *http.Request) bool {
	server, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if !ok || err != nil {
		return false
	}
	uid, found := findSocketOwner(peer, server.AddrPort())
	return found && uid != 0 && uid != os.Geteuid()
}
