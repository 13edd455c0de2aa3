package components

// Layers is a set of zoom layers.
type Layers uint8

// The zoom layers, from the nearest.
const (
	Ground      Layers = 1 << iota // layer 1
	Battlefield                    // layer 2
	Realm                          // layer 3

	AllLayers = Ground | Battlefield | Realm
)

// Has reports whether layer 1, 2 or 3 is in the set.
func (l Layers) Has(layer int) bool { return l>>(layer-1)&1 != 0 }

// Layers returns the zoom layers on which cameras see the entity.
func (p *Position) Layers() Layers { return AllLayers &^ p.absentOn }

// On limits the zoom layers on which cameras see the entity, and returns p:
//
//	tree := w.Spawn(components.At(point).On(components.Ground))
func (p *Position) On(layers Layers) *Position {
	p.setAbsentOn(AllLayers &^ layers)
	return p
}
