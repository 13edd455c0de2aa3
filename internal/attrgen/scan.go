package attrgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/throng-go/throng/internal/attrtag"
	"github.com/throng-go/throng/internal/suggest"
)

// A model is what the generator needs to know of a package.
type model struct {
	pkg     *packages.Package
	tags    []string
	structs []*structModel
}

type structModel struct {
	named     *types.Named
	component int
	private   bool // setters are unexported and there are no getters
	fields    []fieldModel
}

type fieldModel struct {
	*types.Var
	shape shape
}

type packageScanner struct {
	model
	diagnostics
	attachedDirectives map[token.Pos]bool // directives that belong to a struct
	importedTags       func() []string
}

var errNothingDeclared = errors.New("has no struct that embeds attr.Node, so there is nothing to generate")

func newPackageScanner(pkg *packages.Package) *packageScanner {
	return &packageScanner{
		pkg:                pkg,
		fset:               pkg.Fset,
		attachedDirectives: map[token.Pos]bool{},
		importedTags:       sync.OnceValue(func() []string { return importedTags(pkg) }),
	}
}

func (s *packageScanner) scanStructs() {
	for _, file := range s.pkg.Syntax {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.TYPE {
				s.scanTypes(decl)
			}
		}
	}
}

func scan(pkg *packages.Package) (*model, error) {
	s := newPackageScanner(pkg)
	s.scanStructs()
	s.scanTags()
	components := map[int]*structModel{}
	for _, st := range s.structs {
		if other := components[st.component]; other != nil && st.component != 0 {
			s.add(st.named.Obj().Pos(), "%s repeats component number %d of %s: pick a free one", st.name(), st.component, other.name())
		}
		components[st.component] = st
		s.scanFields(st)
	}
	s.findUntrackedWrites()
	if len(s.structs)+len(s.tags)+len(s.list) == 0 {
		return nil, fmt.Errorf("package %s %w", pkg.Name, errNothingDeclared)
	}
	slices.SortFunc(s.structs, func(a, b *structModel) int { return cmp.Compare(a.name(), b.name()) })
	return &s.model, s.err()
}

func (st *structModel) name() string { return st.named.Obj().Name() }

func (s *packageScanner) scanTypes(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec := spec.(*ast.TypeSpec)
		named, _ := s.pkg.TypesInfo.TypeOf(spec.Name).(*types.Named)
		if named == nil || spec.Assign.IsValid() {
			continue
		}
		if !embedsNode(named) {
			s.reportStrayTags(named)
			continue
		}
		if named.TypeParams() != nil {
			s.add(spec.Pos(), "%s has type parameters: an attribute struct must be a plain struct", spec.Name)
			continue
		}
		st := &structModel{named: named}
		for _, d := range findDirectives(decl.Doc, spec.Doc) {
			s.attachedDirectives[d.at] = true
			switch d.name {
			case "private":
				st.private = true
			case "component":
				var err error
				if st.component, err = attrtag.Number(d.args); err != nil {
					s.add(d.at, "//attr:component: %v", err)
				}
			}
		}
		s.structs = append(s.structs, st)
	}
}

func (s *packageScanner) reportStrayTags(named *types.Named) {
	fields, _ := named.Underlying().(*types.Struct)
	for i := 0; fields != nil && i < fields.NumFields(); i++ {
		if _, tagged := reflect.StructTag(fields.Tag(i)).Lookup("attr"); tagged {
			s.add(named.Obj().Pos(), "%s has attr tags, so it must embed attr.Node as its first field%s",
				named.Obj().Name(), s.importErrorHint())
			return
		}
	}
}

// importErrorHint explains the usual reason why a type did not resolve.
func (s *packageScanner) importErrorHint() string {
	for _, problem := range s.pkg.TypeErrors {
		if strings.HasPrefix(problem.Msg, "could not import") {
			return " (" + problem.Msg + ": run go mod tidy)"
		}
	}
	return ""
}

func (s *packageScanner) scanFields(st *structModel) {
	fields := st.named.Underlying().(*types.Struct)
	s.checkTags(fields.Field(0), attrtag.List(reflect.StructTag(fields.Tag(0)).Get("attr")))
	numbers, accessors := map[int]string{}, map[string]bool{}
	for i := 1; i < fields.NumFields(); i++ {
		field := fields.Field(i)
		where := st.name() + "." + field.Name()
		text, tagged := reflect.StructTag(fields.Tag(i)).Lookup("attr")
		if !tagged {
			if strings.Contains(fields.Tag(i), "attr:") {
				s.add(field.Pos(), "%s has a malformed tag: write it as `attr:\"1,owner\"`", where)
			}
			continue
		}
		number, tags, err := attrtag.Field(text)
		if err != nil {
			s.add(field.Pos(), "%s: %v", where, err)
		} else if other, repeated := numbers[number]; repeated {
			s.add(field.Pos(), "%s repeats number %d of field %s: pick one that was never used", where, number, other)
		}
		numbers[number] = field.Name()
		s.checkTags(field, tags)
		shape, err := shapeOf(field.Type())
		if err != nil {
			s.add(field.Pos(), "%s: %v%s", where, err, s.importErrorHint())
		}
		f := fieldModel{field, shape}
		s.checkNames(st, f, accessors)
		st.fields = append(st.fields, f)
	}
}

func (s *packageScanner) checkTags(field *types.Var, tags []string) {
	for _, tag := range tags {
		if slices.Contains(attrtag.BuiltIn, tag) || slices.Contains(s.tags, tag) || slices.Contains(s.importedTags(), tag) {
			continue
		}
		s.add(field.Pos(), "tag %q on %s is not declared by a //attr:tags line%s",
			tag, field.Name(), suggest.Hint(tag, slices.Concat(attrtag.BuiltIn, s.tags, s.importedTags())))
	}
}

func (s *packageScanner) checkNames(st *structModel, f fieldModel, accessors map[string]bool) {
	if f.Exported() || f.Embedded() || f.Name() == "_" {
		s.add(f.Pos(), "%s.%s needs a lower-case name of its own, so that every write goes through its setter", st.name(), f.Name())
		return
	}
	for _, name := range []string{st.getter(f), st.setter(f)} {
		if name == "" {
			continue
		}
		if clash, path, _ := types.LookupFieldOrMethod(st.named, true, s.pkg.Types, name); accessors[name] || clash != nil && len(path) == 1 {
			s.add(f.Pos(), "%s.%s needs the name %s for its accessor, which is taken: rename one", st.name(), f.Name(), name)
		}
		accessors[name] = true
	}
}
