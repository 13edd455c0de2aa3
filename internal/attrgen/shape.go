package attrgen

import (
	"fmt"
	"go/types"
)

const attrPath = "github.com/throng-go/throng/ecs/attr"

// A shape decides which accessors a field gets.
type shape int

const (
	scalar shape = iota
	byteSlice
	nodeValue   // a struct or collection held by value: it has only a getter
	nodePointer // one held by pointer, which may be nil
)

func shapeOf(t types.Type) (shape, error) {
	t = types.Unalias(t)
	if pointer, ok := t.(*types.Pointer); ok {
		return nodePointer, checkNode(pointer.Elem())
	}
	switch under := t.Underlying().(type) {
	case *types.Basic:
		if under.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) != 0 && under.Kind() != types.Uintptr {
			return scalar, nil
		}
	case *types.Struct:
		return nodeValue, checkNode(t)
	case *types.Slice:
		if types.Identical(under.Elem(), types.Typ[types.Byte]) {
			return byteSlice, nil
		}
		return 0, newUnsupportedError(t, "use attr.List, which tracks its changes")
	case *types.Array:
		return 0, newUnsupportedError(t, "use attr.List, which tracks its changes")
	case *types.Map:
		return 0, newUnsupportedError(t, "use attr.Map or attr.Set, which track their changes")
	}
	return 0, newUnsupportedError(t, "use a boolean, number, string, []byte, ref, attribute struct, List, Map or Set")
}

func checkNode(t types.Type) error {
	named, _ := types.Unalias(t).(*types.Named)
	switch attrName(t) {
	case "List":
		return checkElement(named.TypeArgs().At(0))
	case "Set":
		return checkKey(named.TypeArgs().At(0))
	case "Map":
		if err := checkKey(named.TypeArgs().At(0)); err != nil {
			return err
		}
		return checkElement(named.TypeArgs().At(1))
	}
	if named == nil || !embedsNode(named) || named.TypeArgs() != nil {
		return newUnsupportedError(t, "what is nested or pointed to must be a List, Map, Set, or a named struct that embeds attr.Node first")
	}
	return nil
}

func checkElement(t types.Type) error {
	shape, err := shapeOf(t)
	if err == nil && shape == nodeValue {
		return newUnsupportedError(t, "a collection holds it by pointer, as *"+formatType(t))
	}
	return err
}

func checkKey(t types.Type) error {
	basic, _ := t.Underlying().(*types.Basic)
	if shape, err := shapeOf(t); err != nil || shape != scalar || basic.Info()&types.IsFloat != 0 {
		return newUnsupportedError(t, "a key is a boolean, integer, string or ref")
	}
	return nil
}

func newUnsupportedError(t types.Type, fix string) error {
	return fmt.Errorf("unsupported type %s: %s", formatType(t), fix)
}

func formatType(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// attrName returns t's name if package attr declares it.
func attrName(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == attrPath {
		return named.Obj().Name()
	}
	return ""
}

func embedsNode(t types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	return ok && fields.NumFields() > 0 && fields.Field(0).Embedded() && attrName(fields.Field(0).Type()) == "Node"
}

func isNode(t types.Type) bool {
	name := attrName(t)
	return name == "List" || name == "Map" || name == "Set" || embedsNode(t)
}
