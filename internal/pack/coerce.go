package pack

import (
	"errors"
	"math"
)

// Some clients' languages have one type for all numbers (GDScript's JSON), or for both
// maps and arrays (Lua, PHP). These methods accept what they send, where that loses nothing.

var (
	errFraction     = errors.New("want an integer, got a fraction")
	errInexactFloat = errors.New("want an integer, got a float that is too large to be exact: encode it as an integer")
)

// CoerceInt is Int, and also accepts a float that is exactly an integer.
func (r *Reader) CoerceInt(bits int) int64 {
	v, exceedsInt64 := r.coerceInteger()
	return r.checkInt(v, exceedsInt64, bits)
}

// CoerceUint is Uint, and also accepts a float that is exactly an integer.
func (r *Reader) CoerceUint(bits int) uint64 {
	v, exceedsInt64 := r.coerceInteger()
	return r.checkUint(v, exceedsInt64, bits)
}

func (r *Reader) coerceInteger() (bits int64, exceedsInt64 bool) {
	if r.Peek() != Float {
		return r.Integer()
	}
	v, err := r.readIntegralFloat()
	if err != nil {
		r.Failf("%w", err)
	}
	return v, false
}

// readIntegralFloat reads a float and converts it. It refuses a magnitude at which the
// float's type skips integers, since the sender's value may have been rounded to it.
func (r *Reader) readIntegralFloat() (int64, error) {
	limit := float64(1 << 53)
	if r.IsFloat32() {
		limit = 1 << 24
	}
	switch v := r.Float(); {
	case v != math.Trunc(v): // also NaN
		return 0, errFraction
	case math.Abs(v) >= limit:
		return 0, errInexactFloat
	default:
		return int64(v), nil
	}
}

// readEmptyContainer reads the next map or array in place of an empty one of the
// expected kind, and fails if it has any items.
func (r *Reader) readEmptyContainer(expected Kind) {
	if actual := r.Peek(); r.readLength(actual) > 0 {
		r.Failf("want %v, got %v", expected, actual)
	}
}
