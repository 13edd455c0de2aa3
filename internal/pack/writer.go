// Package pack wraps the msgpack library with a Writer that appends to a slice and can set
// an array's length after writing its items, and a Reader that is safe for untrusted input.
package pack

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A Writer appends MessagePack values to Buf. The zero value is ready to use,
// and must not be copied afterwards. Appending cannot fail, so its methods drop
// the encoder's errors.
//
// The shortest forms, which are most of what is sent, are appended directly: the
// encoder makes three calls for each, which doubles the cost of encoding.
type Writer struct {
	Buf     []byte
	encoder *msgpack.Encoder
}

// sink adapts a Writer to the io.Writer that the encoder needs.
type sink Writer

func (s *sink) Write(p []byte) (int, error) {
	s.Buf = append(s.Buf, p...)
	return len(p), nil
}

func (s *sink) WriteByte(b byte) error {
	s.Buf = append(s.Buf, b)
	return nil
}

func (w *Writer) getEncoder() *msgpack.Encoder {
	if w.encoder == nil {
		w.encoder = msgpack.NewEncoder((*sink)(w))
		w.encoder.UseCompactInts(true)
		w.encoder.SetSortMapKeys(true)
		w.encoder.SetCustomStructTag("json")
	}
	return w.encoder
}

// Reset empties Buf and keeps its memory.
func (w *Writer) Reset() { w.Buf = w.Buf[:0] }

// Raw appends values that are already encoded.
func (w *Writer) Raw(encoded []byte) { w.Buf = append(w.Buf, encoded...) }

// Nil appends nil.
func (w *Writer) Nil() { w.Buf = append(w.Buf, msgpcode.Nil) }

// Bool appends a boolean.
func (w *Writer) Bool(v bool) {
	code := msgpcode.False
	if v {
		code = msgpcode.True
	}
	w.Buf = append(w.Buf, code)
}

// Uint appends an unsigned integer in its shortest form.
func (w *Writer) Uint(v uint64) {
	switch {
	case v <= uint64(msgpcode.PosFixedNumHigh):
		w.Buf = append(w.Buf, byte(v))
	case v <= math.MaxUint8:
		w.Buf = append(w.Buf, msgpcode.Uint8, byte(v))
	case v <= math.MaxUint16:
		w.Buf = append(w.Buf, msgpcode.Uint16, byte(v>>8), byte(v))
	case v <= math.MaxUint32:
		w.Buf = binary.BigEndian.AppendUint32(append(w.Buf, msgpcode.Uint32), uint32(v))
	default:
		_ = w.getEncoder().EncodeUint(v)
	}
}

// Int appends a signed integer in its shortest form.
func (w *Writer) Int(v int64) {
	if v >= 0 {
		w.Uint(uint64(v))
		return
	}
	_ = w.getEncoder().EncodeInt(v)
}

// Float32 appends a single-precision number.
func (w *Writer) Float32(v float32) { _ = w.getEncoder().EncodeFloat32(v) }

// Float64 appends a double-precision number.
func (w *Writer) Float64(v float64) { _ = w.getEncoder().EncodeFloat64(v) }

// String appends text.
func (w *Writer) String(v string) {
	if len(v) <= int(msgpcode.FixedStrMask) {
		w.Buf = append(append(w.Buf, msgpcode.FixedStrLow|byte(len(v))), v...)
		return
	}
	_ = w.getEncoder().EncodeString(v)
}

// Bytes appends binary data. A nil slice is empty data, not nil.
func (w *Writer) Bytes(v []byte) {
	_ = w.getEncoder().EncodeBytesLen(len(v))
	w.Raw(v)
}

// Value appends any Go value by reflection. Struct fields take their names from
// json tags.
func (w *Writer) Value(v any) error { return w.getEncoder().Encode(v) }

// Array starts an array of n values.
func (w *Writer) Array(n int) {
	if n <= int(msgpcode.FixedArrayMask) {
		w.Buf = append(w.Buf, msgpcode.FixedArrayLow|byte(n))
		return
	}
	if n <= math.MaxUint16 {
		w.Buf = append(w.Buf, msgpcode.Array16, byte(n>>8), byte(n))
		return
	}
	_ = w.getEncoder().EncodeArrayLen(n)
}

// Map starts a map of n pairs.
func (w *Writer) Map(n int) { _ = w.getEncoder().EncodeMapLen(n) }

// BeginArray starts an array whose length is not known yet. Pass the result to EndArray.
func (w *Writer) BeginArray() (start int) {
	w.Buf = append(w.Buf, msgpcode.FixedArrayLow)
	return len(w.Buf) - 1
}

// EndArray sets the length of the array that begins at start to n.
func (w *Writer) EndArray(start, n int) {
	if n <= int(msgpcode.FixedArrayMask) {
		w.Buf[start] |= byte(n)
		return
	}
	w.widenHeader(start, n)
}

func (w *Writer) widenHeader(start, n int) {
	end := len(w.Buf)
	w.Array(n)
	var header [5]byte
	size := copy(header[:], w.Buf[end:])
	w.Buf = slices.Replace(w.Buf[:end], start, start+1, header[:size]...)
}
