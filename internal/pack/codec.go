package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A Codec encodes one struct type as a map, and decodes it from untrusted input. The
// library's own reflection would truncate integers, and accept NaN and invalid UTF-8.
type Codec struct {
	goType reflect.Type
	fields []codecField // of a struct
	elem   *Codec       // of a slice or array
}

type codecField struct {
	name  string
	index int
	codec *Codec
}

// CodecFor returns the cached Codec for the struct type t.
func CodecFor(t reflect.Type) (*Codec, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the payload must be a struct, not %v", t)
	}
	if codec, ok := codecCache.Load(t); ok {
		return codec.(*Codec), nil
	}
	codec, err := buildCodec(t, nil)
	if err != nil {
		return nil, err
	}
	codecCache.Store(t, codec)
	return codec, nil
}

var codecCache sync.Map // by reflect.Type

func buildCodec(t reflect.Type, ancestors []reflect.Type) (codec *Codec, err error) {
	if slices.Contains(ancestors, t) {
		return nil, fmt.Errorf("%v holds itself", t)
	}
	codec, ancestors = &Codec{goType: t}, append(ancestors, t)
	switch kind := t.Kind(); {
	case kind == reflect.Slice || kind == reflect.Array:
		codec.elem, err = buildCodec(t.Elem(), ancestors)
	case kind == reflect.Struct:
		err = codec.addFields(ancestors)
	case kind > reflect.Uint64 && kind != reflect.Float32 && kind != reflect.Float64 && kind != reflect.String:
		err = fmt.Errorf("%v is not supported: use booleans, numbers, strings, slices, arrays and structs", t)
	}
	return codec, err
}

func (c *Codec) addFields(ancestors []reflect.Type) error {
	for field := range c.goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-":
			continue
		case field.Anonymous || !field.IsExported():
			return fmt.Errorf(`%v.%s needs an exported name of its own, or the tag json:"-"`, c.goType, field.Name)
		}
		codec, err := buildCodec(field.Type, ancestors)
		if err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
		c.fields = append(c.fields, codecField{cmp.Or(name, field.Name), field.Index[0], codec})
	}
	return nil
}

// Fields maps a struct's field names to descriptions of their types.
func (c *Codec) Fields() map[string]string {
	fields := map[string]string{}
	for _, field := range c.fields {
		fields[field.name] = field.codec.String()
	}
	return fields
}

func (c *Codec) String() string {
	switch {
	case c.isBytes():
		return "bytes"
	case c.goType.Kind() == reflect.Array:
		return fmt.Sprintf("list<%v,%d>", c.elem, c.goType.Len())
	case c.elem != nil:
		return "list<" + c.elem.String() + ">"
	case c.goType.Kind() != reflect.Struct:
		return c.goType.Kind().String()
	}
	fields := make([]string, len(c.fields))
	for i, field := range c.fields {
		fields[i] = field.name + ":" + field.codec.String()
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (c *Codec) isBytes() bool {
	return c.goType.Kind() == reflect.Slice && c.elem.goType.Kind() == reflect.Uint8
}

// Read replaces target with the next value. A field that is nil or missing becomes zero.
func (c *Codec) Read(r *Reader, target reflect.Value) {
	target.SetZero()
	switch kind := target.Kind(); {
	case (kind == reflect.Struct || c.elem != nil) && r.Nil():
	case kind == reflect.Struct && r.Peek() == Array:
		r.readEmptyContainer(Map)
	case kind == reflect.Slice && r.Peek() == Map:
		r.readEmptyContainer(Array)
	case kind == reflect.Struct:
		c.readStruct(r, target)
	case target.CanInt():
		target.SetInt(r.CoerceInt(c.goType.Bits()))
	case target.CanUint():
		target.SetUint(r.CoerceUint(c.goType.Bits()))
	case target.CanFloat():
		v := r.Float()
		if math.IsNaN(v) || math.IsInf(v, 0) || target.OverflowFloat(v) {
			r.Failf("want a finite %v, got %v", kind, v)
		}
		target.SetFloat(v)
	case kind == reflect.Bool:
		target.SetBool(r.Bool())
	case kind == reflect.String:
		text := r.String()
		if !utf8.Valid(text) {
			r.Failf("the text is not valid UTF-8")
		}
		target.SetString(string(text))
	case c.isBytes() && r.Peek() == Binary:
		target.SetBytes(bytes.Clone(r.Binary()))
	default:
		length := r.Array()
		if kind == reflect.Slice {
			target.Set(reflect.MakeSlice(c.goType, length, length))
		} else if length != target.Len() {
			r.Failf("want %d items, got %d", target.Len(), length)
		}
		for i := 0; i < length && r.Err() == nil; i++ {
			c.elem.Read(r, target.Index(i))
		}
	}
}

func (c *Codec) readStruct(r *Reader, target reflect.Value) {
	for pairs := r.Map(); pairs > 0 && r.Err() == nil; pairs-- {
		name := r.String()
		i := slices.IndexFunc(c.fields, func(field codecField) bool { return field.name == string(name) })
		if i < 0 {
			r.Failf("there is no field %.40q in %v", name, c)
			return
		}
		if r.Nil() {
			target.Field(c.fields[i].index).SetZero() // a repeated key may have set it
			continue
		}
		c.fields[i].codec.Read(r, target.Field(c.fields[i].index))
		r.AddErrorContext(c.fields[i].name)
	}
}

// Write appends value, which must have the codec's type. It is several times as fast as the
// library's reflection, and does not allocate.
func (c *Codec) Write(w *Writer, value reflect.Value) { c.WriteWithHook(w, value, nil) }

// WriteWithHook is Write, and calls onUint, if not nil, after each unsigned integer with its
// value and its offset in w.Buf.
func (c *Codec) WriteWithHook(w *Writer, value reflect.Value, onUint func(number reflect.Value, start int)) {
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		w.Map(len(c.fields))
		for _, field := range c.fields {
			w.String(field.name)
			field.codec.WriteWithHook(w, value.Field(field.index), onUint)
		}
	case value.CanInt():
		w.Int(value.Int())
	case value.CanUint():
		start := len(w.Buf)
		w.Uint(value.Uint())
		if onUint != nil {
			onUint(value, start)
		}
	case kind == reflect.Float32:
		w.Float32(float32(value.Float()))
	case kind == reflect.Float64:
		w.Float64(value.Float())
	case kind == reflect.Bool:
		w.Bool(value.Bool())
	case kind == reflect.String:
		w.String(value.String())
	case c.isBytes():
		w.Bytes(value.Bytes())
	default:
		w.Array(value.Len())
		for i := range value.Len() {
			c.elem.WriteWithHook(w, value.Index(i), onUint)
		}
	}
}

// Marshal encodes the struct that from points to.
func (c *Codec) Marshal(from any) []byte {
	var w Writer
	c.Write(&w, reflect.ValueOf(from).Elem())
	return w.Buf
}

// Unmarshal decodes all of data into the struct that into points to.
func (c *Codec) Unmarshal(data []byte, into any) error {
	var r Reader
	r.Reset(data)
	c.Read(&r, reflect.ValueOf(into).Elem())
	return r.Finish()
}
