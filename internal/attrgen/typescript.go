package attrgen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/throng-go/throng/internal/attrtag"
)

// RunWithTypeScript is Run, and also writes to output the TypeScript types of the
// components, commands and events of the package and all that it imports. The
// package need have no attribute structs of its own.
func RunWithTypeScript(dir, output string) error {
	old, err := readGenerated(output)
	if err != nil {
		return err
	}
	if err := Run(dir); err != nil && !errors.Is(err, errNothingDeclared) {
		return err
	}
	found, err := scanGame(dir)
	if err != nil {
		return err
	}
	code := emitTypeScript(found)
	if bytes.Equal(code, old) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(output), fs.ModePerm); err != nil {
		return err
	}
	return os.WriteFile(output, code, 0o644)
}

// A typeScriptEmitter holds the state of the file being generated. It gives structs the same
// names as attr.Describe does in the welcome message.
type typeScriptEmitter struct {
	queue      []*types.Named
	names      map[string]string // by qualified Go name
	fieldTypes strings.Builder
}

func emitTypeScript(s *gameModel) []byte {
	ts := &typeScriptEmitter{names: map[string]string{}}
	var out bytes.Buffer
	out.WriteString(header + "\nexport interface Game {\n  components: {\n")
	for _, c := range s.components {
		if fields, hidden := sentFields(c.named); len(fields) > 0 || !hidden {
			name := ts.assignName(c.named)
			fmt.Fprintf(&out, "    %s: %s;\n", formatProperty(name), formatIdentifier(name))
			fmt.Fprintf(&ts.fieldTypes, "  %s: { number: %d, type: \"component\" },\n", formatProperty(name), c.component)
		}
	}
	fmt.Fprintf(&out, "  };\n  commands: {\n%s  };\n  events: {\n%s  };\n}\n", formatMessages(s.commands, true), formatMessages(s.events, false))
	for i := 0; i < len(ts.queue); i++ {
		out.WriteString(ts.formatInterface(ts.queue[i]))
	}
	fmt.Fprintf(&out, "\n/** For the client's option of this name. */\nexport const fieldTypes = {\n%s};\n", &ts.fieldTypes)
	return out.Bytes()
}

// assignName returns t's unique name, and queues t if it is new.
func (ts *typeScriptEmitter) assignName(t *types.Named) string {
	name, pkg := t.Obj().Name(), t.Obj().Pkg().Path()
	if full := pkg + "." + name; ts.names[full] == "" {
		choices, taken := []string{name, path.Base(pkg) + "." + name, full}, slices.Collect(maps.Values(ts.names))
		ts.names[full] = choices[slices.IndexFunc(choices, func(name string) bool { return !slices.Contains(taken, name) })]
		ts.queue = append(ts.queue, t)
	}
	return ts.names[pkg+"."+name]
}

type sentField struct {
	*types.Var
	number int
	always bool // every viewer of the struct has it
}

// sentFields returns the fields that some client may have, and whether there are others.
func sentFields(t *types.Named) (sent []sentField, hidden bool) {
	fields := t.Underlying().(*types.Struct)
	inherited := attrtag.List(reflect.StructTag(fields.Tag(0)).Get("attr"))
	for i := 1; i < fields.NumFields(); i++ {
		text, tagged := reflect.StructTag(fields.Tag(i)).Lookup("attr")
		number, tags, _ := attrtag.Field(text) // Run has reported any mistake
		tags = slices.DeleteFunc(slices.Concat(inherited, tags), func(tag string) bool { return tag == "transient" })
		if slices.Contains(tags, "server") {
			hidden = hidden || tagged
		} else if tagged {
			_, optional := types.Unalias(fields.Field(i).Type()).(*types.Pointer)
			sent = append(sent, sentField{fields.Field(i), number, len(tags) == 0 && !optional})
		}
	}
	return sent, hidden
}

func (ts *typeScriptEmitter) formatInterface(t *types.Named) string {
	name, body := ts.assignName(t), ""
	fields, _ := sentFields(t)
	for _, field := range fields {
		value, kind, structName := ts.mapFieldType(field.Type())
		mark := "?"
		if field.always {
			mark = ""
		}
		body += fmt.Sprintf("\n  readonly %s%s: %s;", field.Name(), mark, value)
		entry := fmt.Sprintf("number: %d, type: %q", field.number, kind)
		if structName != "" {
			entry += fmt.Sprintf(", struct: %q", structName)
		}
		fmt.Fprintf(&ts.fieldTypes, "  %q: { %s },\n", name+"."+field.Name(), entry)
	}
	if body != "" {
		body += "\n"
	}
	return fmt.Sprintf("\nexport interface %s {%s}\n", formatIdentifier(name), body)
}

// mapFieldType returns a field's type in TypeScript, its kind in the schema, and the name of
// the struct in it, if it has one.
func (ts *typeScriptEmitter) mapFieldType(t types.Type) (value, kind, structName string) {
	t = types.Unalias(t)
	if pointer, ok := t.(*types.Pointer); ok {
		return ts.mapFieldType(pointer.Elem())
	}
	argument := func(i int) (value, kind, structName string) {
		return ts.mapFieldType(t.(*types.Named).TypeArgs().At(i))
	}
	switch attrName(t) {
	case "Ref":
		return "number", "ref", ""
	case "List":
		elem, elemKind, elemStruct := argument(0)
		return "ReadonlyArray<" + elem + ">", "list<" + elemKind + ">", elemStruct
	case "Set":
		key, keyKind, _ := argument(0)
		return "ReadonlySet<" + key + ">", "set<" + keyKind + ">", ""
	case "Map":
		key, keyKind, _ := argument(0)
		elem, elemKind, elemStruct := argument(1)
		return "ReadonlyMap<" + key + ", " + elem + ">", "map<" + keyKind + "," + elemKind + ">", elemStruct
	}
	switch under := t.Underlying().(type) {
	case *types.Basic:
		value, kind = mapBasicType(under, "bigint")
		return value, kind, ""
	case *types.Slice:
		return "Uint8Array", "bytes", ""
	default:
		structName = ts.assignName(t.(*types.Named))
		return formatIdentifier(structName), "struct", structName
	}
}

// mapBasicType returns t's TypeScript type and schema kind. wide is the TypeScript type for
// 64-bit integers.
func mapBasicType(t *types.Basic, wide string) (value, kind string) {
	switch kind = types.Typ[t.Kind()].Name(); kind { // Typ has uint8 for byte
	case "bool":
		return "boolean", kind
	case "string":
		return "string", kind
	case "int", "uint":
		return wide, kind + "64"
	case "int64", "uint64":
		return wide, kind
	default:
		return "number", kind
	}
}

// formatMessages formats commands or events as TypeScript properties. Two games in one program
// may share a name, which gives a union type.
func formatMessages(byName map[string][]types.Type, outgoing bool) (list string) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		var forms []string
		for _, t := range byName[name] {
			forms = append(forms, formatPayload(t, outgoing, nil))
		}
		list += fmt.Sprintf("    %s: %s;\n", formatProperty(name), strings.Join(slices.Compact(forms), " | "))
	}
	return list
}

// formatPayload returns the TypeScript type of t as pack.Form encodes it. If outgoing is true,
// fields are optional, since a command may omit them.
func formatPayload(t types.Type, outgoing bool, outer []types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && (attrName(t) == "Ref" || named.String() == ecsPath+".FarRef") {
		return "number"
	}
	if slices.Contains(outer, t) {
		return "unknown" // the server refuses it at start-up
	}
	outer = append(outer, t)
	switch under := t.Underlying().(type) {
	case *types.Basic:
		value, _ := mapBasicType(under, "number | bigint")
		return value
	case *types.Slice:
		if types.Identical(under.Elem().Underlying(), types.Typ[types.Byte]) {
			return "Uint8Array"
		}
		return "ReadonlyArray<" + formatPayload(under.Elem(), outgoing, outer) + ">"
	case *types.Array:
		return "ReadonlyArray<" + formatPayload(under.Elem(), outgoing, outer) + ">"
	case *types.Struct:
		var fields []string
		for i := range under.NumFields() {
			name, _, _ := strings.Cut(reflect.StructTag(under.Tag(i)).Get("json"), ",")
			if name == "-" {
				continue
			}
			name = formatProperty(cmp.Or(name, under.Field(i).Name()))
			if outgoing {
				name += "?"
			}
			fields = append(fields, name+": "+formatPayload(under.Field(i).Type(), outgoing, outer))
		}
		if len(fields) == 0 {
			return "Record<string, never>"
		}
		return "{ " + strings.Join(fields, "; ") + " }"
	default:
		return "unknown"
	}
}

var (
	plainName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notInName     = regexp.MustCompile(`[^\pL\pN_]`)
	reservedNames = []string{"Game", "Record", "ReadonlyArray", "ReadonlyMap", "ReadonlySet", "Uint8Array"}
)

func formatProperty(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// formatIdentifier escapes name so that it collides neither with reservedNames nor with a
// keyword, which is always lower-case.
func formatIdentifier(name string) string {
	if slices.Contains(reservedNames, name) || name == strings.ToLower(name) {
		name += "$"
	}
	return notInName.ReplaceAllString(name, "$$")
}
