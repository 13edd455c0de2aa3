package mapfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lafriks/go-tiled"

	"github.com/throng-go/throng/ecs/terrain"
)

// Names say what marks walls and bushes in a TMX map: the name or class of a
// layer, group, object or tile, or a property of one that is true. Case does not
// matter, and an empty name marks nothing.
type Names struct{ Walls, Bushes string }

// DefaultNames returns "walls" and "bushes".
func DefaultNames() Names { return Names{Walls: "walls", Bushes: "bushes"} }

// A classifier maps names, classes and properties to terrain kinds. It records every name
// that it sees, so that validateNames can list them.
type classifier struct {
	Names
	seenNames map[string]bool
	err       error
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// mergeKinds returns the kind with the higher precedence: Wall, then Bush, then Open.
func mergeKinds(a, b terrain.Kind) terrain.Kind {
	if a == terrain.Wall || b == terrain.Open {
		return a
	}
	return b
}

func (c *classifier) classifyName(name string) terrain.Kind {
	if strings.TrimSpace(name) == "" {
		return terrain.Open
	}
	c.seenNames[name] = true
	switch {
	case sameName(name, c.Walls):
		return terrain.Wall
	case sameName(name, c.Bushes):
		return terrain.Bush
	default:
		return terrain.Open
	}
}

// classify returns the kind of a layer, group, object or tile whose parent has the kind
// inherited.
func (c *classifier) classify(inherited terrain.Kind, name, class string, properties tiled.Properties) terrain.Kind {
	kind := mergeKinds(inherited, mergeKinds(c.classifyName(name), c.classifyName(class)))
	for _, property := range properties {
		if marked := c.classifyName(property.Name); marked != terrain.Open {
			isSet, err := strconv.ParseBool(strings.TrimSpace(property.Value))
			if err != nil {
				c.err = fmt.Errorf("the property %q is %.40q: in Tiled, make it a bool", property.Name, property.Value)
			} else if isSet {
				kind = mergeKinds(kind, marked)
			}
		}
	}
	return kind
}

// validateNames rejects a configured name that occurs nowhere in the map, which would
// otherwise load without its walls or bushes. The default Bushes may be absent if no name
// in the map contains "bush".
func (c *classifier) validateNames() error {
	seenNames := slices.Sorted(maps.Keys(c.seenNames))
	isMissing := func(name string) bool {
		return name != "" && !slices.ContainsFunc(seenNames, func(other string) bool { return sameName(name, other) })
	}
	newNameError := func(setting, name string) error {
		const maxListedNames = 20
		return fmt.Errorf(`no layer, class or property in use is named %q: set %s to one of %.40q, or to "" if the map has none`,
			name, setting, seenNames[:min(len(seenNames), maxListedNames)])
	}
	mentionsBush := func(name string) bool { return strings.Contains(strings.ToLower(name), "bush") }
	switch {
	case c.err != nil:
		return c.err
	case isMissing(c.Walls):
		return newNameError("walls", c.Walls)
	case isMissing(c.Bushes) && (c.Bushes != DefaultNames().Bushes || slices.ContainsFunc(seenNames, mentionsBush)):
		return newNameError("bushes", c.Bushes)
	}
	return nil
}
