package attr

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/throng-go/throng/internal/pack"
)

// Plain returns the part of v that the filter passes as maps, slices and scalars,
// for JSON or for comparing. A set is a map to true. A field that this program
// does not know is "#" and its number, with its encoded edits in hexadecimal.
func Plain(v Value, filter Filter) any { return linkedNode(v).toPlain(filter) }

// Plain returns the components as [Plain] does, by name.
func (rec *Record) Plain() map[string]any {
	components := map[string]any{}
	for _, c := range rec.Components {
		name := TypeOf(c).Name
		if components[name] != nil {
			name = TypeOf(c).goType.String()
		}
		components[name] = Plain(c, Saved)
	}
	rec.unknown.addToPlain(components)
	return components
}

func (n *node) toPlain(filter Filter) any {
	t, named := n.typ, map[string]any{}
	at := func(index int, p unsafe.Pointer) any {
		if !t.childType(index).Kind.isNode() {
			return plainScalar(t.childType(index), p)
		}
		if child := n.child(index); child != nil {
			return child.toPlain(filter)
		}
		return nil
	}
	if t.Kind == KindStruct {
		for index := range t.Fields {
			if f := &t.Fields[index]; filter.passes(f) {
				named[f.Name] = at(index, n.field(f))
			}
		}
		n.unknownFor(filter).addToPlain(named)
		return named
	}
	c, elements := n.columns(), []any{}
	for index := range c.count {
		if value := at(index, c.value(t, index)); t.Kind == KindList {
			elements = append(elements, value)
		} else {
			named[fmt.Sprint(plainScalar(t.Key, c.key(t, index)))] = value
		}
	}
	if t.Kind == KindList {
		return elements
	}
	return named
}

func plainScalar(t *Type, p unsafe.Pointer) any {
	w, r := new(pack.Writer), readers.Get().(*pack.Reader)
	defer readers.Put(r)
	writeScalar(w, t.Kind, p)
	r.Reset(w.Buf)
	value := t.parseScalar(r)
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return fmt.Sprint(f) // JSON has no such numbers
	}
	return value
}

func (u unknownFields) addToPlain(into map[string]any) {
	for _, field := range u {
		name := fmt.Sprint("#", field.number)
		earlier, _ := into[name].(string)
		into[name] = fmt.Sprintf("%s%x", earlier, field.value)
	}
}
