//go:build !unix

package net

import "math"

// getDescriptorLimit returns how many files and sockets this process may have open.
func getDescriptorLimit() int { return math.MaxInt32 }
