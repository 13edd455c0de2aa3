package broadcast

import (
	"errors"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
)

// Subscribe and Unsubscribe are the commands with which a client starts and stops receiving
// an entity's on-demand fields.
var (
	Subscribe   = ecs.NewCommand[Subscription]("subscribe", ecs.PerSecond(20))
	Unsubscribe = ecs.NewCommand[Subscription]("unsubscribe", ecs.PerSecond(20))
)

// A Subscription names an entity in view and an on-demand tag.
type Subscription struct {
	Ref ecs.Ref  `json:"ref"`
	Tag attr.Tag `json:"tag"`
}

func handleSubscriptions(w *ecs.World) {
	register := func(command *ecs.Command[Subscription], do func(*components.ViewSet, Subscription) error) {
		command.Handle(w, func(from ecs.Ref, request Subscription) error {
			view, ok := w.Get[components.ViewSet](from)
			if !ok {
				return errors.New("you have no view")
			}
			return do(view, request)
		})
	}
	register(Subscribe, func(view *components.ViewSet, to Subscription) error { return view.Subscribe(to.Ref, to.Tag) })
	register(Unsubscribe, func(view *components.ViewSet, from Subscription) error {
		view.Unsubscribe(from.Ref, from.Tag)
		return nil
	})
}
