package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/pack"
)

// A JSONCodec converts one connection's messages between MessagePack and JSON at the socket,
// so that the rest of the server handles only MessagePack.
type JSONCodec struct {
	entity  *attr.Type // from the schema in the welcome, which is the first message
	request pack.Writer
}

type object = map[string]any

// FromClient turns a JSON request into MessagePack, valid until the next call.
func (c *JSONCodec) FromClient(text []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var request any
	err := decoder.Decode(&request)
	if _, end := decoder.Token(); err == nil && end != io.EOF {
		err = fmt.Errorf("more text follows the message")
	}
	if err == nil {
		c.request.Reset()
		err = c.request.Value(mapLeaves(request, convertNumber))
	}
	if err != nil {
		return nil, Closef(CloseMalformed, "a message must be JSON: %v", err)
	}
	return c.request.Buf, nil
}

// mapLeaves replaces each scalar in a tree of arrays and objects.
func mapLeaves(value any, convert func(any) any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = mapLeaves(v[i], convert)
		}
	case object:
		for key := range v {
			v[key] = mapLeaves(v[key], convert)
		}
	default:
		return convert(value)
	}
	return value
}

// convertNumber converts a json.Number to an integer type if it can, because float64 would
// round large integers. It returns any other value unchanged.
func convertNumber(value any) any {
	number, ok := value.(json.Number)
	if !ok {
		return value
	}
	if integer, err := number.Int64(); err == nil {
		return integer
	}
	if unsigned, err := strconv.ParseUint(string(number), 10, 64); err == nil {
		return unsigned
	}
	float, _ := number.Float64() // out of range gives an infinity, which commands refuse
	if integer := parseLargeInteger(number, float); integer != nil {
		return integer
	}
	return float
}

// parseLargeInteger returns the int64 or uint64 that number spells with a decimal point or
// an exponent, if rounded, its nearest float64, is too large to be exact. Otherwise it returns nil.
func parseLargeInteger(number json.Number, rounded float64) any {
	const maxLength = 64 // with the range of rounded, this bounds the exponent and so the work
	if math.Abs(rounded) < 1<<53 || math.Abs(rounded) > 1<<64 || len(number) > maxLength {
		return nil
	}
	switch exact, ok := new(big.Rat).SetString(string(number)); {
	case !ok || !exact.IsInt():
		return nil
	case exact.Num().IsInt64():
		return exact.Num().Int64()
	case exact.Num().IsUint64():
		return exact.Num().Uint64()
	default:
		return nil
	}
}

// ToClient converts a server's message to JSON and passes it to emit, which must not retain
// it.
func (c *JSONCodec) ToClient(message []byte, emit func(text []byte)) error {
	if c.entity == nil {
		return c.convertWelcome(message, emit)
	}
	t := jsonEncoderPool.Get().(*jsonFrameEncoder)
	defer jsonEncoderPool.Put(t)
	err := t.encodeFrame(message, c.entity)
	if err == nil {
		emit(t.Bytes())
	}
	return err
}

func (c *JSONCodec) convertWelcome(message []byte, emit func(text []byte)) error {
	welcome, err := DecodeWelcome(message)
	if err != nil {
		return err
	}
	if c.entity, err = welcome.Game.Schema.Entity(); err != nil {
		return err
	}
	text, err := json.Marshal([]any{welcomeName, welcome.You, welcome.Game})
	if err == nil {
		emit(text)
	}
	return err
}
