// Package guide runs the Go snippets of the pages under docs/, with one test file
// for each page. These are the components that they share.
package guide

import "github.com/throng-go/throng/ecs/attr"

//go:generate go tool attrgen
//attr:tags bag

//attr:component 40
type Army struct {
	attr.Node
	banner string                 `attr:"1"`
	troops int32                  `attr:"2,layer2"`
	heroes attr.Map[int32, *Hero] `attr:"3,layer1"`
	route  attr.List[int32]       `attr:"4,team"`
	loot   attr.Set[int64]        `attr:"5,owner,bag"`
	seed   uint64                 `attr:"6,server"`
}

type Hero struct {
	attr.Node
	level int32 `attr:"1"`
}

// A Tree is saved.
//
//attr:component 41
type Tree struct {
	attr.Node
	height int32 `attr:"1"`
}

// A Signpost has nothing to say.
//
//attr:component 42
type Signpost struct{ attr.Node }

// A Market has a price.
//
//attr:component 43
type Market struct {
	attr.Node
	price int `attr:"1"`
}
