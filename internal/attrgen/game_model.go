package attrgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const (
	throngPath = "github.com/throng-go/throng"
	ecsPath    = throngPath + "/ecs"
)

// A gameModel holds the components, commands and events that a package and its imports expose
// to clients.
type gameModel struct {
	components       []*structModel // in ascending order of number
	commands, events map[string][]types.Type
}

func scanGame(dir string) (*gameModel, error) {
	paths, err := listGamePackages(dir)
	if err != nil {
		return nil, err
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadSyntax | packages.NeedModule}, paths...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	s := &gameModel{commands: map[string][]types.Type{}, events: map[string][]types.Type{}}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, errors.Join(fmt.Errorf("%s must compile before its TypeScript types can be written", pkg.PkgPath), pkg.Errors[0])
		}
		declared := newPackageScanner(pkg)
		declared.scanStructs()
		s.components = append(s.components, slices.DeleteFunc(declared.structs, func(st *structModel) bool { return st.component == 0 })...)
		s.findMessages(pkg)
	}
	slices.SortFunc(s.components, func(a, b *structModel) int { return cmp.Compare(a.component, b.component) })
	return s, nil
}

// listGamePackages lists the package in dir and its dependencies that may declare something.
// Of the framework's packages only components counts, since the client already knows the
// built-in commands.
func listGamePackages(dir string) (paths []string, err error) {
	roots, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps}, ".")
	for pkg := range packages.Postorder(roots) {
		directory, _, _ := strings.Cut(strings.TrimPrefix(pkg.PkgPath, throngPath+"/"), "/")
		framework := pkg.PkgPath == throngPath ||
			strings.HasPrefix(pkg.PkgPath, throngPath+"/") && !slices.Contains([]string{"components", "demo", "examples"}, directory)
		if slices.Contains(roots, pkg) || !framework && (pkg.Imports[ecsPath] != nil || pkg.Imports[attrPath] != nil) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	return paths, err
}

// findMessages notes each ecs.NewCommand and ecs.NewEvent whose name is a constant.
func (s *gameModel) findMessages(pkg *packages.Package) {
	kinds := map[string]map[string][]types.Type{ecsPath + ".NewCommand": s.commands, ecsPath + ".NewEvent": s.events}
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			callee, ok := typeutil.Callee(pkg.TypesInfo, call).(*types.Func)
			if !ok || kinds[callee.FullName()] == nil {
				continue
			}
			if name := pkg.TypesInfo.Types[call.Args[0]].Value; name != nil {
				payload := pkg.TypesInfo.TypeOf(call).(*types.Pointer).Elem().(*types.Named).TypeArgs().At(0)
				byName, key := kinds[callee.FullName()], constant.StringVal(name)
				byName[key] = append(byName[key], payload)
			}
		}
	}
}
