package plaza

import "github.com/throng-go/throng/ecs"

// Say sends a chat message. Everyone who sees the speaker receives Said.
var (
	Say  = ecs.NewCommand[Words]("say", ecs.PerSecond(2))
	Said = ecs.NewEvent[Speech]("said", ecs.Normal)
)

// Words is the payload of Say.
type Words struct {
	Text string `json:"text"`
}

// Validate runs before the handler.
func (w *Words) Validate() error { return validateText("a message", w.Text, 200) }

// A Speech is the payload of Said.
type Speech struct {
	From ecs.Ref `json:"from"`
	Name string  `json:"name"` // a listener on the farthest layer does not get it from the Avatar
	Text string  `json:"text"`
}

// Chat lets players talk to those around them.
type Chat struct{}

// Setup implements ecs.System.
func (*Chat) Setup(w *ecs.World) {
	Say.Handle(w, func(from ecs.Ref, words Words) error {
		Said.Emit(w, ecs.Around(from), Speech{From: from, Name: getName(w, from), Text: words.Text})
		return nil
	})
}
