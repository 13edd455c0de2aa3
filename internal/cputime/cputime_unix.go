//go:build unix

// Package cputime reads the CPU time that the process has used.
package cputime

import (
	"syscall"
	"time"
)

// Used returns the user and system time of all threads.
func Used() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
