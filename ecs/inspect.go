package ecs

import "github.com/throng-go/throng/ecs/attr"

// EachComponent calls visit for each attribute component of the entity in a slot, which
// may be mirrored. The value is the component's embedded *attr.Node.
func (w Engine) EachComponent(slot Slot, visit func(*attr.Type, attr.Value)) {
	w.eachComponent(slot, allTypes, attr.Everything, visit)
}
