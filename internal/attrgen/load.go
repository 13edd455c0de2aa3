package attrgen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strconv"

	"golang.org/x/tools/go/packages"
)

// loadPackage type-checks a package as if it had no generated file. Type errors are
// expected, since the package may call accessors that do not exist yet.
//
// It asks go/packages for the types of the imports only. Asking for the package's
// own would compile it, which for a large schema takes far longer than all the rest.
func loadPackage(output string) (*packages.Package, error) {
	dir := filepath.Dir(output)
	found, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, ".")
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || len(found[0].GoFiles) == 0 {
		return nil, fmt.Errorf("%s holds no Go package: run attrgen in a package of a module", dir)
	}
	pkg := found[0]
	pkg.Fset = token.NewFileSet()
	for _, name := range pkg.GoFiles {
		if filepath.Base(name) == OutputName {
			continue
		}
		file, err := parser.ParseFile(pkg.Fset, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		pkg.Syntax = append(pkg.Syntax, file)
	}
	if len(pkg.Syntax) == 0 {
		return nil, fmt.Errorf("%s holds nothing but %s: delete it", dir, OutputName)
	}
	if err := loadImports(pkg, dir); err != nil {
		return nil, err
	}

	checker := types.Config{Importer: importer(pkg.Imports), FakeImportC: true, Error: func(err error) {
		if problem, ok := errors.AsType[types.Error](err); ok {
			pkg.TypeErrors = append(pkg.TypeErrors, problem)
		}
	}}
	pkg.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	pkg.Types, _ = checker.Check(pkg.PkgPath, pkg.Fset, pkg.Syntax, pkg.TypesInfo) // Error has them all
	return pkg, nil
}

func loadImports(pkg *packages.Package, dir string) error {
	paths := []string{attrPath}
	for _, file := range pkg.Syntax {
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			paths = append(paths, path)
		}
	}
	mode := packages.NeedName | packages.NeedFiles | packages.NeedModule | packages.NeedImports | packages.NeedTypes
	imported, err := packages.Load(&packages.Config{Dir: dir, Mode: mode, Fset: pkg.Fset}, paths...)
	pkg.Imports = map[string]*packages.Package{}
	for _, dependency := range imported {
		pkg.Imports[dependency.PkgPath] = dependency
	}
	return err
}

type importer map[string]*packages.Package

func (i importer) Import(path string) (*types.Package, error) {
	if pkg := i[path]; pkg != nil && len(pkg.GoFiles) > 0 {
		return pkg.Types, nil
	}
	return nil, errors.New("no module provides it")
}
