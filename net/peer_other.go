//go:build !linux

package net

import "net/netip"

// findSocketOwner reports false: only Linux has the lookup.
func findSocketOwner(_, _ netip.AddrPort) (uid int, found bool) { return 0, false }
