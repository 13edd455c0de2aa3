package components

import "github.com/throng-go/throng/ecs/attr"

// Vendor marks an entity, such as a market stall, that every player in range sees however
// crowded the view is.
//
//attr:component 4
type Vendor struct{ attr.Node }
