// Package hot holds slice helpers for hot paths where the built-in operations cost too much:
// loops over every link of every camera, and lists of every entity.
package hot

import "unsafe"

// At returns &s[i] without a bounds check, so i must be in range. Builds with the race
// detector, which the tests use, keep the check. In a tight loop, bounds checks and the
// registers that they occupy cost a third of the time.
func At[T any, I ~int | ~uint32 | ~uint64](s []T, i I) *T {
	if boundsChecked {
		return &s[i]
	}
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), uintptr(i)*unsafe.Sizeof(s[0])))
}

// BoolToInt returns 1 if condition is true and 0 otherwise. It compiles to no branch.
func BoolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Extend returns s with length n. s must never have been longer than it is, so that the new
// elements are zero. It doubles the capacity, whereas append adds a quarter and so leaves
// four times the final size as garbage.
func Extend[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(make([]T, 0, max(2*cap(s), n+n/8)), s...)
	}
	return s[:n]
}

// Append is the built-in append with the growth policy of Extend.
func Append[T any](s []T, v T) []T { return append(Extend(s, len(s)+1)[:len(s)], v) }
