package instance

import (
	"fmt"
	"reflect"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/hosting"
	"github.com/throng-go/throng/internal/pack"
)

// A Message passes between the main world's systems and an instance's, such as a
// battle's result. No client can send one. T is a struct, as for an ecs.Command.
// Messages arrive once and in order, unless the instance fails.
type Message[T any] struct {
	name string
	form *pack.Codec
}

// messageHandlers is the resource that holds a world's handlers, by message name.
type messageHandlers map[string]func(instance ecs.Ref, payload []byte) error

func (m *messageHandlers) Init(*ecs.World) { *m = messageHandlers{} }

// NewMessage declares a message. It panics if T cannot be a payload.
func NewMessage[T any](name string) *Message[T] {
	form, err := pack.CodecFor(reflect.TypeFor[T]())
	if err != nil {
		panic(fmt.Errorf("instance: message %q: %w", name, err))
	}
	return &Message[T]{name, form}
}

// Handle registers the message's handler in w. Call it from Setup. The handler's instance is the
// sender in the main world, and the receiver in an instance.
func (m *Message[T]) Handle(w *ecs.World, handle func(instance ecs.Ref, payload T)) {
	handlers := *w.Resource[messageHandlers]()
	if handlers[m.name] != nil {
		panic(fmt.Errorf("instance: message %q has two handlers: rename one", m.name))
	}
	handle = wrapHook(w, handle)
	handlers[m.name] = func(instance ecs.Ref, encoded []byte) error {
		var payload T
		err := m.form.Unmarshal(encoded, &payload)
		if err == nil {
			handle(instance, payload)
		}
		return err
	}
}

// Send sends the message from the main world to an instance.
func (m *Message[T]) Send(w *ecs.World, instance ecs.Ref, payload T) error {
	inst := w.Resource[manager]().byRef[instance]
	if inst == nil || inst.closing {
		return ErrClosed
	}
	inst.sendRequest(hosting.Request{Notes: []hosting.Message{{Name: m.name, Payload: m.form.Marshal(&payload)}}})
	return nil
}

// SendHome sends the message from an instance to the main world.
func (m *Message[T]) SendHome(w *ecs.World, payload T) error {
	rt := w.Resource[instanceRuntime]()
	if rt.ref == 0 {
		return errNotInInstance
	}
	message := hosting.Message{Name: m.name, Payload: m.form.Marshal(&payload)}
	w.Engine().AfterCommit(func() { rt.report.Notes = append(rt.report.Notes, message) })
	return nil
}

func deliverMessages(w *ecs.World, instance ecs.Ref, messages []hosting.Message) {
	for _, message := range messages {
		handle := (*w.Resource[messageHandlers]())[message.Name]
		if handle == nil {
			w.Log().Warn("no system handles a message", "message", message.Name, "instance", instance)
		} else if err := handle(instance, message.Payload); err != nil {
			w.Log().Error("cannot read a message", "message", message.Name, "instance", instance, "error", err)
		}
	}
}
