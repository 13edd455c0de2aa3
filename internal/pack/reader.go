package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A Kind is the MessagePack type of a value.
type Kind uint8

// The kinds of value. Extension types count as Invalid: Throng uses none.
const (
	Invalid Kind = iota
	Nil
	Bool
	Int
	Float
	String
	Binary
	Array
	Map
)

func (k Kind) String() string {
	return [...]string{
		"an unsupported value", "nil", "a boolean", "an integer", "a fraction",
		"a string", "binary data", "an array", "a map",
	}[k]
}

var kinds = func() (table [256]Kind) {
	for i := range table {
		switch code := byte(i); {
		case code == msgpcode.Nil:
			table[i] = Nil
		case code == msgpcode.True, code == msgpcode.False:
			table[i] = Bool
		case msgpcode.IsFixedNum(code), msgpcode.Uint8 <= code && code <= msgpcode.Int64:
			table[i] = Int
		case code == msgpcode.Float, code == msgpcode.Double:
			table[i] = Float
		case msgpcode.IsString(code):
			table[i] = String
		case msgpcode.IsBin(code):
			table[i] = Binary
		case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
			table[i] = Array
		case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
			table[i] = Map
		}
	}
	return table
}()

// shortForms is indexed by a value's first byte. If that byte determines the layout, size is
// the length of the scalar or the container's header, and childCount is the number of values
// directly inside it. Otherwise size is 0.
var shortForms = func() (table [256]struct{ size, childCount uint8 }) {
	for i := range table {
		switch code, entry := byte(i), &table[i]; {
		case msgpcode.IsFixedNum(code), kinds[code] == Nil, kinds[code] == Bool:
			entry.size = 1
		case msgpcode.Uint8 <= code && code <= msgpcode.Int64:
			entry.size = 1 + 1<<((code-msgpcode.Uint8)%4)
		case msgpcode.IsFixedString(code):
			entry.size = 1 + code&msgpcode.FixedStrMask
		case msgpcode.IsFixedArray(code):
			entry.size, entry.childCount = 1, code&msgpcode.FixedArrayMask
		case msgpcode.IsFixedMap(code):
			entry.size, entry.childCount = 1, 2*(code&msgpcode.FixedMapMask)
		}
	}
	return table
}()

var errTruncated = errors.New("the message is cut short")

// A Reader decodes values from a message. Unlike the library's decoder, it never trusts a
// declared length, truncates an integer, or reads nil as zero. After the first error every
// method returns zero, so callers check Err once.
type Reader struct {
	data    []byte
	offset  int
	decoder *msgpack.Decoder
	err     error
	stack   []int // for Skip: the values remaining in each enclosing container
}

// source adapts a Reader to the io.Reader that the decoder needs.
type source Reader

func (s *source) Read(p []byte) (int, error) {
	if s.offset == len(s.data) {
		return 0, io.EOF
	}
	n := copy(p, s.data[s.offset:])
	s.offset += n
	return n, nil
}

func (s *source) ReadByte() (byte, error) {
	if s.offset == len(s.data) {
		return 0, io.EOF
	}
	s.offset++
	return s.data[s.offset-1], nil
}

func (s *source) UnreadByte() error {
	s.offset--
	return nil
}

// Reset starts on a new message. A Reader must not be copied afterwards.
func (r *Reader) Reset(data []byte) {
	r.data, r.offset, r.err = data, 0, nil
	if r.decoder == nil {
		r.decoder = msgpack.NewDecoder((*source)(r))
	}
}

func (r *Reader) remaining() int { return len(r.data) - r.offset }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Failf records an error, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// AddErrorContext prefixes the error, if there is one, with name, the field or type being
// read.
func (r *Reader) AddErrorContext(name string) {
	const maxMessageLength = 300 // an error deep in a tree must not build a message for every level
	if r.err != nil && len(r.err.Error()) < maxMessageLength {
		r.err = fmt.Errorf("%s: %w", name, r.err)
	}
}

// Finish returns the first error, counting unread bytes as one.
func (r *Reader) Finish() error {
	if remaining := r.remaining(); remaining > 0 {
		r.Failf("%d stray bytes follow the message", remaining)
	}
	return r.err
}

// Peek returns the kind of the next value.
func (r *Reader) Peek() Kind {
	if r.err != nil || r.remaining() == 0 {
		return Invalid
	}
	return kinds[r.data[r.offset]]
}

func (r *Reader) expect(want Kind) bool {
	got := r.Peek()
	if got != want {
		r.failMismatch(want, got)
	}
	return got == want
}

func (r *Reader) failMismatch(want, got Kind) {
	r.checkAvailable(r.remaining() > 0)
	r.Failf("want %v, got %v", want, got)
}

func (r *Reader) checkAvailable(available bool) bool {
	if !available && r.err == nil {
		r.err = errTruncated
	}
	return available
}

// Nil consumes the next value if it is nil, and reports whether it was.
func (r *Reader) Nil() bool { return r.Peek() == Nil && r.decoder.DecodeNil() == nil }

// Bool reads a boolean.
func (r *Reader) Bool() bool {
	if !r.expect(Bool) {
		return false
	}
	v, err := r.decoder.DecodeBool()
	return r.checkAvailable(err == nil) && v
}

// Integer reads any integer. exceedsInt64 reports that it is above math.MaxInt64, in which
// case uint64(bits) is the value.
func (r *Reader) Integer() (bits int64, exceedsInt64 bool) {
	// As in Writer.Uint, the forms that make up most of a frame skip the decoder.
	if rest := r.data[r.offset:]; r.err == nil && len(rest) > 0 {
		switch {
		case rest[0] <= msgpcode.PosFixedNumHigh:
			r.offset++
			return int64(rest[0]), false
		case rest[0] == msgpcode.Uint16 && len(rest) > 2:
			r.offset += 3
			return int64(rest[1])<<8 | int64(rest[2]), false
		case rest[0] == msgpcode.Uint32 && len(rest) > 4:
			r.offset += 5
			return int64(binary.BigEndian.Uint32(rest[1:])), false
		}
	}
	if !r.expect(Int) {
		return 0, false
	}
	unsigned := r.data[r.offset] == msgpcode.Uint64
	bits, err := r.decoder.DecodeInt64()
	r.checkAvailable(err == nil)
	return bits, unsigned && bits < 0
}

// Int reads an integer that fits a signed type of the given size.
func (r *Reader) Int(bits int) int64 {
	v, exceedsInt64 := r.Integer()
	return r.checkInt(v, exceedsInt64, bits)
}

func (r *Reader) checkInt(v int64, exceedsInt64 bool, bits int) int64 {
	if limit := int64(math.MaxInt64) >> (64 - bits); exceedsInt64 || v > limit || v < -limit-1 {
		r.Failf("want an integer from %d to %d", -limit-1, limit)
		return 0
	}
	return v
}

// Uint reads an integer that fits an unsigned type of the given size.
func (r *Reader) Uint(bits int) uint64 {
	v, exceedsInt64 := r.Integer()
	return r.checkUint(v, exceedsInt64, bits)
}

func (r *Reader) checkUint(v int64, exceedsInt64 bool, bits int) uint64 {
	if limit := uint64(math.MaxUint64) >> (64 - bits); v < 0 && !exceedsInt64 || uint64(v) > limit {
		r.Failf("want an integer from 0 to %d", limit)
		return 0
	}
	return uint64(v)
}

// IsFloat32 reports whether the next value is a single-precision float.
func (r *Reader) IsFloat32() bool { return r.Peek() == Float && r.data[r.offset] == msgpcode.Float }

// Float reads any number: JavaScript sends whole ones as integers.
func (r *Reader) Float() float64 {
	if r.Peek() == Int {
		v, exceedsInt64 := r.Integer()
		if exceedsInt64 {
			return float64(uint64(v))
		}
		return float64(v)
	}
	if !r.expect(Float) {
		return 0
	}
	if rest := r.data[r.offset:]; rest[0] == msgpcode.Double && len(rest) > 8 {
		r.offset += 9
		return math.Float64frombits(binary.BigEndian.Uint64(rest[1:]))
	}
	v, err := r.decoder.DecodeFloat64()
	r.checkAvailable(err == nil)
	return v
}

// String reads text, as a slice of the message.
func (r *Reader) String() []byte { return r.readBytes(String) }

// Binary reads binary data, as a slice of the message.
func (r *Reader) Binary() []byte { return r.readBytes(Binary) }

func (r *Reader) readBytes(kind Kind) []byte {
	n := r.readLength(kind)
	r.offset += n
	return r.data[r.offset-n : r.offset]
}

// Array reads the length of an array.
func (r *Reader) Array() int { return r.readLength(Array) }

// Map reads the number of pairs in a map.
func (r *Reader) Map() int { return r.readLength(Map) }

// readLength reads a declared length, and checks it against the remaining bytes.
func (r *Reader) readLength(kind Kind) (n int) {
	if !r.expect(kind) {
		return 0
	}
	var err error
	switch code := r.data[r.offset]; {
	case msgpcode.IsFixedString(code):
		n, r.offset = int(code&msgpcode.FixedStrMask), r.offset+1
	case code <= msgpcode.FixedArrayHigh: // or a short map
		n, r.offset = int(code&msgpcode.FixedArrayMask), r.offset+1
	case kind == Array:
		n, err = r.decoder.DecodeArrayLen()
	case kind == Map:
		n, err = r.decoder.DecodeMapLen()
	default:
		n, err = r.decoder.DecodeBytesLen()
	}
	if !r.checkAvailable(err == nil && n >= 0 && n <= r.remaining()) {
		return 0
	}
	return n
}

// Skip skips one value, nested at most maxDepth deep, and returns its bytes. It does not
// recurse, and a value that it accepts is safe for any decoder.
func (r *Reader) Skip(maxDepth int) []byte {
	start := r.offset
	r.stack = r.stack[:0]
	for remaining := 1; r.err == nil; {
		switch {
		case remaining > 0:
			remaining--
			if childCount := r.skipHead(); childCount > 0 {
				r.stack, remaining = append(r.stack, remaining), childCount
			}
			if len(r.stack) > maxDepth {
				r.Failf("values nest more than %d deep", maxDepth)
			}
		case len(r.stack) > 0:
			remaining, r.stack = r.stack[len(r.stack)-1], r.stack[:len(r.stack)-1]
		default:
			return r.data[start:r.offset]
		}
	}
	return nil
}

// SkipValues skips count values with no depth limit, so use it only for values that will not
// be decoded.
func (r *Reader) SkipValues(count int) {
	for count > 0 && r.err == nil {
		data, offset := r.data, r.offset
		const maxShortFormSize = 32
		for ; count > 0 && offset+maxShortFormSize < len(data) && shortForms[data[offset]].size > 0; count-- {
			short := shortForms[data[offset]]
			offset, count = offset+int(short.size), count+int(short.childCount)
		}
		r.offset = offset
		if count > 0 {
			count += r.skipHead() - 1
		}
	}
}

// More reports whether any bytes are left.
func (r *Reader) More() bool { return r.remaining() > 0 }

// SkipToken skips a scalar or a container's header. It returns the value if that is a
// positive integer, or a float that CoerceUint accepts, and otherwise 0.
func (r *Reader) SkipToken() uint64 {
	var v int64
	switch r.Peek() {
	case Int:
		v, _ = r.Integer()
	case Float:
		v, _ = r.readIntegralFloat() // 0 for any other float
	default:
		r.skipHead()
	}
	return uint64(max(v, 0))
}

// skipHead skips a scalar or a container's header, and returns how many values the container
// holds.
func (r *Reader) skipHead() int {
	if r.offset < len(r.data) {
		if short := shortForms[r.data[r.offset]]; short.size > 0 && int(short.size) <= r.remaining() {
			r.offset += int(short.size)
			return int(short.childCount)
		}
	}
	switch kind := r.Peek(); kind {
	case Array:
		return r.Array()
	case Map:
		return 2 * r.Map()
	case String, Binary:
		r.readBytes(kind)
	case Int:
		r.Integer()
	case Invalid:
		r.checkAvailable(r.remaining() > 0)
		r.Failf("got %v", kind)
	default:
		r.checkAvailable(r.decoder.Skip() == nil)
	}
	return 0
}

// Unmarshal checks a whole message and then decodes it by reflection. Struct
// fields take their names from json tags.
func Unmarshal(data []byte, maxDepth int, into any) error {
	var r Reader
	r.Reset(data)
	r.Skip(maxDepth)
	if err := r.Finish(); err != nil {
		return err
	}
	r.Reset(data)
	r.decoder.SetCustomStructTag("json")
	return r.decoder.Decode(into)
}
