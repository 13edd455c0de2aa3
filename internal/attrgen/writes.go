package attrgen

import (
	"go/ast"
	"go/token"
	"go/types"
)

// findUntrackedWrites reports assignments that go around the setters. They
// compile inside the package, and the change would silently never be sent.
func (s *packageScanner) findUntrackedWrites() {
	setters := map[types.Object]string{}
	for _, st := range s.structs {
		for _, f := range st.fields {
			setters[f.Var] = st.setter(f)
		}
	}
	check := func(target ast.Expr) {
		target = ast.Unparen(target)
		if t := s.pkg.TypesInfo.TypeOf(target); t != nil && isNode(t) {
			s.add(target.Pos(), "overwriting a whole %s cuts it off from its tree: edit it in place, or hold it by pointer", formatType(t))
			return
		}
		if element, ok := target.(*ast.IndexExpr); ok {
			target = element.X
		}
		if field, ok := target.(*ast.SelectorExpr); ok {
			if setter := setters[s.pkg.TypesInfo.Uses[field.Sel]]; setter != "" {
				s.add(target.Pos(), "writing to %s directly is never sent or saved: call %s", field.Sel.Name, setter)
			}
		}
	}
	for _, file := range s.pkg.Syntax {
		for node := range ast.Preorder(file) {
			switch statement := node.(type) {
			case *ast.IncDecStmt:
				check(statement.X)
			case *ast.AssignStmt:
				for _, target := range statement.Lhs {
					if statement.Tok != token.DEFINE {
						check(target)
					}
				}
			}
		}
	}
}
