package siege

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

// Survey requests the list of battlefields, which is sent as Surveyed. The minimap needs
// it, since a camera with a full budget is sent the nearest armies and not the
// battlefields' markers.
var (
	Survey   = ecs.NewCommand[struct{}]("survey", ecs.PerSecond(2))
	Surveyed = ecs.NewEvent[Chart]("surveyed", ecs.High)
)

// A Chart lists the battlefields where a round is being fought, in no order.
type Chart struct {
	Sites []Site `json:"sites"`
}

// A Site is a Battlefield's fields and position.
type Site struct {
	Number uint8       `json:"number"`
	Middle space.Point `json:"middle"`
	Width  int32       `json:"width"`
	Height int32       `json:"height"`
	EndsAt int64       `json:"ends_at"`
}

func handleSurveys(w *ecs.World) {
	Survey.Handle(w, func(from ecs.Ref, _ struct{}) error {
		chart := Chart{Sites: []Site{}}
		for ref, b := range w.Each[Battlefield]() {
			position, _ := w.Get[components.Position](ref) // it is added with the marker
			chart.Sites = append(chart.Sites, Site{b.number, position.Point(), b.width, b.height, b.endsAt})
		}
		Surveyed.Emit(w, ecs.To(from), chart)
		return nil
	})
}
