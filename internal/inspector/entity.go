package inspector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/instance"
)

// entityDetails is the response to /api/entity.
type entityDetails struct {
	match
	Point  []int32        `json:"point,omitempty"`
	Shape  [][2]int32     `json:"shape,omitempty"`  // a camera's
	Radius int32          `json:"radius,omitempty"` // of an avatar's view
	Facts  []string       `json:"facts"`
	Rows   []attributeRow `json:"rows"`
	Cut    bool           `json:"cut"` // rows beyond maxRows were omitted

	isMirrored     bool // so its server fields are unavailable
	hasGatewayView bool // so what its client chose is unavailable
}

// An attributeRow is one line of an attribute tree. Its value is text, since JSON cannot hold
// every number.
type attributeRow struct {
	Depth int        `json:"depth"`
	Name  string     `json:"name"`
	Value string     `json:"value"`
	Tags  []attr.Tag `json:"tags,omitempty"`
	Ref   ecs.Ref    `json:"ref,omitempty"` // set if the value, or a set's member, is a ref
	// Unavailable means that this world does not have the value.
	Unavailable bool `json:"unavailable,omitempty"`
}

// unavailable stands for a value that only another world or a gateway has.
type unavailable struct{}

const maxRows, maxValueLength = 2000, 500

// firstGameComponent is the lowest component number that is not reserved for Throng.
const firstGameComponent = 16

// fullAccess returns access to every tag, including attr.Server, which no client has.
func fullAccess() wire.Access {
	return wire.Access{Mask: 1 | wire.AccessTeam | wire.AccessOwner, Subscriptions: append(attr.Declared(), attr.Server)}
}

// decodeEntity encodes an entity's attribute components, including server fields, and decodes
// them as a client would.
func decodeEntity(w *ecs.World, ref ecs.Ref) (*client.Entity, error) {
	replica, err := client.NewReplica(&wire.Welcome{Game: wire.Game{Schema: attr.Describe(attr.Components(), attr.Deny())}})
	if err != nil {
		return nil, err
	}
	entry := wire.Entry{Ref: ref, Access: fullAccess(), Fields: w.Engine().Copy(nil, w.Slot(ref), attr.Deny(), false)}
	err = replica.Apply(&wire.Frame{Entries: []wire.Entry{entry}})
	return replica.Entities[ref], err
}

// explainAbsence says why the world has no entity for ref.
func explainAbsence(w *ecs.World, ref ecs.Ref) string {
	if holder := instance.Holding(w, ref); holder != 0 {
		return fmt.Sprintf("entity %d is in instance %d, which does not project it into this world", ref, holder)
	}
	return fmt.Sprintf("there is no entity %d in this world: it has been destroyed, has logged out, or never was", ref)
}

func describeEntity(w *ecs.World, ref ecs.Ref) (*entityDetails, error) {
	if w.Slot(ref) == 0 {
		return nil, errors.New(explainAbsence(w, ref))
	}
	entity, err := decodeEntity(w, ref)
	if err != nil {
		return nil, err
	}
	d := &entityDetails{match: match{ref, formatLabel(w, ref)}, Facts: []string{}, Rows: []attributeRow{}}
	d.addRuntimeFacts(w)
	for _, isGamePass := range []bool{true, false} { // the game's own components come first
		for i, field := range entity.Type.Fields {
			if entity.Values[i] == nil || field.Number >= firstGameComponent != isGamePass {
				continue
			}
			if field.Number == attr.TypeOf((*components.Position)(nil)).Component {
				d.addPosition(w)
			} else {
				d.add(attributeRow{Name: field.Name}, entity.Values[i])
			}
		}
	}
	return d, nil
}

// addPosition shows the current state. The component's own fields record the last order,
// so its x and y are where a walk began.
func (d *entityDetails) addPosition(w *ecs.World) {
	position, _ := w.Shown[components.Position](d.Ref)
	addField := func(name string, value any) { d.add(attributeRow{Depth: 1, Name: name}, value) }
	here, path := position.Point(), position.Path()
	if d.Point == nil || here == path.To { // d.Point is nil until the entity's first tick
		path = space.Stationary(here)
	}
	d.add(attributeRow{Name: "Position"}, nil)
	addField("x", here.X)
	addField("y", here.Y)
	addField("goalX", path.To.X)
	addField("goalY", path.To.Y)
	addField("speed", path.Speed)
	if d.isMirrored {
		addField("marching", unavailable{})
	} else {
		addField("marching", position.Marching())
	}
	if position.Marching() {
		goal := w.Resource[components.Marches]().Goal(position)
		addField("marchX", goal.X)
		addField("marchY", goal.Y)
	}
	layers := slices.DeleteFunc([]int{1, 2, 3}, func(layer int) bool { return !position.Layers().Has(layer) })
	addField("layers", layers)
}

// addRuntimeFacts adds the state that is not stored in attributes.
func (d *entityDetails) addRuntimeFacts(w *ecs.World) {
	addFact := func(format string, args ...any) { d.Facts = append(d.Facts, fmt.Sprintf(format, args...)) }
	position := w.Resource[components.PositionChanges]().At(w.Slot(d.Ref))
	if position != nil {
		here, path := position.Point(), position.Path()
		d.Point = []int32{here.X, here.Y}
		addFact("at %d, %d", here.X, here.Y)
		if here != path.To {
			addFact("heading for %d, %d", path.To.X, path.To.Y)
		}
	}
	switch camera, isCamera := w.Get[components.Camera](d.Ref); {
	case !isCamera:
	case camera.IsElsewhere():
		d.hasGatewayView = true
		addFact("a gateway keeps this camera's view")
	case camera.Layer() == 0:
		addFact("a camera that has no layer yet")
	default:
		shape := camera.Shape()
		for _, corner := range shape.Corners() {
			d.Shape = append(d.Shape, [2]int32{corner.X, corner.Y})
		}
		addFact("a camera on layer %d", camera.Layer())
	}
	if view, ok := w.Get[components.ViewSet](d.Ref); ok && !d.hasGatewayView {
		addFact("%d in view", view.Len())
		if position != nil {
			d.Radius = w.Resource[wire.ViewRules]().Radius
		}
	}
	if player, ok := w.Get[components.Player](d.Ref); ok {
		addFact("%s", cmp.Or(player.Account, "a guest"))
		if player.Away {
			addFact("disconnected")
		}
	}
	if w.Resource[components.VisibilityIndex]().IsRefHidden(d.Ref) {
		addFact("hidden by stealth")
	}
	if w.IsMirrored(w.Slot(d.Ref)) {
		d.isMirrored = true
		addFact("a copy from instance %d, without server fields or components that have only those", instance.Holding(w, d.Ref))
	}
}

func (d *entityDetails) isUnavailable(parent *attr.Type, field attr.Field) bool {
	if d.isMirrored {
		return slices.Contains(field.Tags, attr.Server)
	}
	isCamera := parent.Component == attr.TypeOf((*components.Camera)(nil)).Component
	isViewLimit := parent.Component == attr.TypeOf((*components.ViewSet)(nil)).Component && field.Name == "limit"
	return d.hasGatewayView && (isCamera || isViewLimit)
}

func (d *entityDetails) addChildren(depth int, value any) {
	switch node := value.(type) {
	case *client.Object:
		for i, field := range node.Type.Fields {
			row := attributeRow{Depth: depth, Name: field.Name, Tags: field.Tags}
			if d.isUnavailable(node.Type, field) {
				d.add(row, unavailable{})
			} else if node.Values[i] != nil {
				d.add(row, node.Values[i])
			}
		}
	case []any:
		for i, element := range node {
			d.add(attributeRow{Depth: depth, Name: strconv.Itoa(i)}, element)
		}
	case map[any]any:
		byText := func(a, b any) int { return strings.Compare(fmt.Sprintf("%20v", a), fmt.Sprintf("%20v", b)) }
		for _, key := range slices.SortedFunc(maps.Keys(node), byText) {
			ref, _ := key.(ecs.Ref)
			d.add(attributeRow{Depth: depth, Name: fmt.Sprint(key), Ref: ref}, node[key])
		}
	}
}

func (d *entityDetails) add(row attributeRow, value any) {
	d.Cut = len(d.Rows) == maxRows
	if d.Cut {
		return
	}
	switch v := value.(type) {
	case nil, *client.Object:
	case unavailable:
		row.Value, row.Unavailable = "unavailable", true
	case []any:
		row.Value = fmt.Sprintf("[%d]", len(v))
	case map[any]any:
		row.Value = fmt.Sprintf("{%d}", len(v))
	case string:
		row.Value = fmt.Sprintf("%.*q", maxValueLength, v)
		if utf8.RuneCountInString(v) > maxValueLength {
			row.Value += "…"
		}
	case []byte:
		row.Value = fmt.Sprintf("%d bytes: %.*x", len(v), maxValueLength/2, v)
	case ecs.Ref:
		row.Value, row.Ref = fmt.Sprint(v), v
	default:
		row.Value = fmt.Sprint(v)
	}
	d.Rows = append(d.Rows, row)
	d.addChildren(row.Depth+1, value)
}
