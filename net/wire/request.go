package wire

import (
	"reflect"

	"github.com/throng-go/throng/internal/pack"
)

// HelloName is the name of a client's first request.
const HelloName = "hello"

// Hello is the payload of a client's first request.
type Hello struct {
	Version int    `json:"version"`
	Token   string `json:"token,omitempty"` // from the login service or an earlier Welcome; empty for a new guest
	Name    string `json:"name,omitempty"`
}

// A Request is a client's message: [name, payload] or [name, payload, id]. Its
// slices point into the message.
type Request struct {
	Name    []byte
	Payload []byte // one MessagePack value
	ID      uint32 // if not 0, success gets a reply too
}

// A RequestCodec writes and reads requests without allocating. The zero value
// is ready to use.
type RequestCodec struct {
	writer      pack.Writer
	reader      pack.Reader
	payloadType reflect.Type // of the last payload
	codec       *pack.Codec
}

// Encode returns a message that is valid until the next call. The payload is
// anything that encodes as a map; a pointer to a command's struct is fastest.
func (c *RequestCodec) Encode(name string, payload any, id uint32) (message []byte, err error) {
	w := &c.writer
	w.Reset()
	start, items := w.BeginArray(), 2
	w.String(name)
	if value := reflect.ValueOf(payload); c.selectCodec(value) {
		c.codec.Write(w, value.Elem())
	} else {
		err = w.Value(payload)
	}
	if id != 0 {
		w.Uint(uint64(id))
		items++
	}
	w.EndArray(start, items)
	return w.Buf, err
}

// selectCodec sets c.codec for the type that payload points to, and reports whether there is
// one.
func (c *RequestCodec) selectCodec(payload reflect.Value) bool {
	if payload.Kind() != reflect.Pointer || payload.IsNil() {
		return false
	}
	if payload.Type() != c.payloadType {
		c.payloadType = payload.Type()
		c.codec, _ = pack.CodecFor(c.payloadType.Elem()) // if nil, Encode falls back to reflection in the msgpack library
	}
	return c.codec != nil
}

// Decode validates an untrusted message and splits it into its parts.
func (c *RequestCodec) Decode(message []byte) (request Request, err error) {
	r := &c.reader
	r.Reset(message)
	items := r.Array()
	if items != 2 && items != 3 {
		r.Failf("got %d items", items)
	}
	request.Name, request.Payload = r.String(), r.Skip(MaxRequestDepth)
	if items == 3 && !r.Nil() {
		request.ID = uint32(r.CoerceUint(32))
	}
	if err := r.Finish(); err != nil {
		return Request{}, Closef(CloseMalformed, "a message must be [name, payload, id?]: %v", err)
	}
	return request, nil
}
