package attrgen

import (
	"bytes"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"
)

// The accessor templates. $r is the receiver, $S its type, $f the field, $T the field's type
// and $n its index.
var (
	getters = map[shape]string{
		scalar:      "func ($r *$S) $Get() $T { return $r.$f }",
		byteSlice:   "func ($r *$S) $Get() $T { return append($r.$f[:0:0], $r.$f...) }",
		nodeValue:   "func ($r *$S) $Get() *$T { return &$r.$f }",
		nodePointer: "func ($r *$S) $Get() $T { return $r.$f }",
	}
	setters = map[shape]string{
		scalar:      "func ($r *$S) $Set(value $T) { $attr.SetScalar(&$r.Node, $n, &$r.$f, value) }",
		byteSlice:   "func ($r *$S) $Set(value $T) { $attr.SetBytes(&$r.Node, $n, &$r.$f, value) }",
		nodePointer: "func ($r *$S) $Set(value $T) { $attr.Attach(&$r.Node, $n, &$r.$f, value) }",
	}
)

type emitter struct {
	*model
	body    bytes.Buffer
	imports map[string]string // path to name
	attr    string            // the name of package attr
}

func emit(m *model) ([]byte, error) {
	e := &emitter{model: m, imports: map[string]string{}}
	e.attr = e.importName(types.NewPackage(attrPath, "attr"))
	e.emitRegistration()
	for _, st := range m.structs {
		for index, f := range st.fields {
			e.emitAccessors(st, f, index)
		}
	}

	var file bytes.Buffer
	fmt.Fprintf(&file, "%s\npackage %s\n\nimport (\n", header, m.pkg.Name)
	for _, importPath := range slices.Sorted(maps.Keys(e.imports)) {
		if name := e.imports[importPath]; name != path.Base(importPath) {
			file.WriteString(name)
		}
		fmt.Fprintf(&file, " %q\n", importPath)
	}
	fmt.Fprintf(&file, ")\n\n%s", &e.body)
	return format.Source(file.Bytes())
}

func (e *emitter) printf(format string, args ...any) { fmt.Fprintf(&e.body, format, args...) }

// emitRegistration uses a variable and not init, so that the package's own init
// functions can already use its types.
func (e *emitter) emitRegistration() {
	for _, tag := range e.tags {
		e.printf("// Tag%s is the on-demand tag %q.\nconst Tag%[1]s %[3]s.Tag = %[2]q\n\n", toExportedName(tag), tag, e.attr)
	}
	e.printf("var _ = func() bool {\n")
	for _, tag := range e.tags {
		e.printf("%s.Declare(Tag%s)\n", e.attr, toExportedName(tag))
	}
	for _, st := range e.structs {
		e.printf("%s.Register((*%s)(nil), %d", e.attr, st.name(), st.component)
		for _, f := range st.fields {
			e.printf(", %q", f.Name())
		}
		e.printf(")\n")
	}
	e.printf("return true\n}()\n")
}

func (e *emitter) emitAccessors(st *structModel, f fieldModel, index int) {
	getter, setter := st.getter(f), st.setter(f)
	if getter == "" && setter == "" {
		return
	}
	fill := strings.NewReplacer(
		"$Get", getter, "$Set", setter, "$attr", e.attr, "$r", st.receiver(), "$S", st.name(),
		"$f", f.Name(), "$T", types.TypeString(f.Type(), e.importName), "$n", fmt.Sprint(index),
	)
	if getter != "" {
		e.printf("\n// %s returns %s.\n%s\n", getter, f.Name(), fill.Replace(getters[f.shape]))
	}
	if setter != "" {
		e.printf("\n// %s sets %s and tracks the change.\n%s\n", setter, f.Name(), fill.Replace(setters[f.shape]))
	}
}

// importName imports a package under a name that nothing else in scope has.
func (e *emitter) importName(pkg *types.Package) string {
	if pkg.Path() == e.pkg.PkgPath {
		return ""
	}
	if name, ok := e.imports[pkg.Path()]; ok {
		return name
	}
	name, used := pkg.Name(), slices.Collect(maps.Values(e.imports))
	for i := 2; slices.Contains(used, name) || e.pkg.Types.Scope().Lookup(name) != nil; i++ {
		name = fmt.Sprint(pkg.Name(), i)
	}
	e.imports[pkg.Path()] = name
	return name
}
