package client

import "github.com/throng-go/throng/ecs/attr"

// localNames maps this program's names for components and fields to indexes in the
// server's struct types. It holds only the names that differ from the server's.
type localNames map[localName]int

type localName struct {
	parent *attr.Type // the server's
	name   string
}

// bindNames matches this program's components to those of the server's entity type, by number.
func bindNames(entity *attr.Type) localNames {
	names, visited := localNames{}, map[[2]*attr.Type]bool{}
	for _, localType := range attr.Components() {
		index := findFieldIndex(entity, localType.Component)
		if index < 0 || attr.Reconcile(localType, entity.Fields[index].Type) != nil {
			continue
		}
		// If the server has the name under another number, it is likely to be another game.
		switch entity.FieldIndex(localType.Name) {
		case -1:
			names[localName{entity, localType.Name}] = index
			fallthrough
		case index:
			names.bindFields(localType, entity.Fields[index].Type, visited)
		}
	}
	return names
}

func (n localNames) bindFields(localType, serverType *attr.Type, visited map[[2]*attr.Type]bool) {
	for localType.Elem != nil {
		localType, serverType = localType.Elem, serverType.Elem
	}
	if visited[[2]*attr.Type{localType, serverType}] {
		return
	}
	visited[[2]*attr.Type{localType, serverType}] = true
	for _, field := range localType.Fields {
		index := findFieldIndex(serverType, field.Number)
		if index < 0 {
			continue
		}
		if serverType.Fields[index].Name != field.Name {
			n[localName{serverType, field.Name}] = index
		}
		n.bindFields(field.Type, serverType.Fields[index].Type, visited)
	}
}

// findField returns the index in parent of the field with a local name or else a server's name, or -1.
func (n localNames) findField(parent *attr.Type, name string) int {
	if index, ok := n[localName{parent, name}]; ok {
		return index
	}
	return parent.FieldIndex(name)
}
