package ecs

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/throng-go/throng/internal/pack"
)

// A Rate limits how often one player may send a command, in game time.
type Rate struct{ perSecond float64 }

// PerSecond allows n commands a second, in bursts of up to a second's worth.
func PerSecond(n float64) Rate { return Rate{n} }

// A Command is a request that players can send, with a payload of type T.
//
// T is a struct of booleans, numbers, strings, refs, and slices and structs of
// those, named by their json tags. A handler never sees an unknown field, an
// integer that does not fit, a number that is not finite, or invalid UTF-8. If
// *T has a method Validate() error, that runs first too.
type Command[T any] struct {
	name    string
	rate    Rate
	durable bool
	payload *pack.Codec
}

// A Guarantee is a condition that must hold before a command's success reply is sent.
type Guarantee uint8

// Durable delays a command's success reply until its effect would survive a crash. While the
// server cannot save, the command is refused before its handler runs.
const Durable Guarantee = 1

// NewCommand declares a command. It panics if T cannot be a payload.
func NewCommand[T any](name string, limit Rate, guarantees ...Guarantee) *Command[T] {
	payload, err := pack.CodecFor(reflect.TypeFor[T]())
	if err != nil {
		panic(fmt.Errorf("ecs: command %q: %w", name, err))
	}
	if !(limit.perSecond >= 1e-6 && limit.perSecond <= 1e6) {
		panic(fmt.Errorf("ecs: command %q needs a rate from 0.000001 to 1000000 a second", name))
	}
	return &Command[T]{name, limit, slices.Contains(guarantees, Durable), payload}
}

// Name returns the command's name on the wire.
func (c *Command[T]) Name() string { return c.name }

// Handle registers the command's handler in w. Call it from Setup. An error from handle is
// sent to the player as the refusal, so word it for them.
func (c *Command[T]) Handle(w *World, handle func(from Ref, request T) error) {
	c.register(w, func(call Call, request T) error { return handle(call.From, request) })
}

func (c *Command[T]) register(w *World, handle func(call Call, request T) error) {
	if other, taken := w.handlers[c.name]; taken {
		panic(fmt.Errorf("ecs: systems %q and %q both handle command %q: rename one", other.system, w.running, c.name))
	}
	var (
		reader  pack.Reader
		request T
	)
	target := reflect.ValueOf(&request).Elem()
	validator, _ := any(&request).(interface{ Validate() error })
	cost := time.Duration(float64(time.Second) / c.rate.perSecond)
	w.handlers[c.name] = &handler{
		info:   CommandInfo{c.name, c.rate.perSecond, c.payload.Fields(), c.durable},
		system: w.running,
		index:  len(w.handlers),
		cost:   cost, burst: cost * time.Duration(math.Ceil(c.rate.perSecond)),
		rateLimitErr: fmt.Errorf("too many %s commands: at most %g a second", c.name, c.rate.perSecond),
		run: func(call Call) error {
			reader.Reset(call.Payload)
			c.payload.Read(&reader, target)
			if err := reader.Finish(); err != nil {
				return err
			}
			if validator != nil {
				if err := validator.Validate(); err != nil {
					return err
				}
			}
			return handle(call, request)
		},
	}
}

// CommandInfo describes a command to clients.
type CommandInfo struct {
	Name      string            `json:"name"`
	PerSecond float64           `json:"per_second"`
	Fields    map[string]string `json:"fields"` // name to type
	Durable   bool              `json:"durable,omitempty"`
}

type handler struct {
	info         CommandInfo
	system       string
	index        int
	cost, burst  time.Duration // rate limit: the allowance that one command consumes, and the most that can accumulate
	rateLimitErr error
	run          func(Call) error
}

// Commands describes the commands that the world handles.
func (w Engine) Commands() []CommandInfo {
	infos := []CommandInfo{}
	for _, name := range slices.Sorted(maps.Keys(w.handlers)) {
		if h := w.handlers[name]; w.disabledSwitch(h.system) == nil {
			infos = append(infos, h.info)
		}
	}
	return infos
}

// Execute runs a command with a MessagePack payload, and returns the refusal if there is one.
// A panic in the handler is logged, rolled back and refused. For a command that was forwarded
// to another world, the error is a *[Pending].
func (w Engine) Execute(from *Sender, name, payload []byte) (refusal error) {
	h, ok := w.handlers[string(name)]
	if !ok || w.disabledSwitch(h.system) != nil {
		return errNoCommand(string(name))
	}
	if !w.allowCommand(from, h) {
		return h.rateLimitErr
	}
	return w.runHandler(h, Call{From: from.Ref, Name: h.info.Name, Payload: payload, Seen: from.Seen})
}

func errNoCommand(name string) error {
	return fmt.Errorf("there is no command %.40q, or its system is turned off", name)
}

func (w *World) runHandler(h *handler, call Call) (refusal error) {
	outer := w.running
	w.setRunningSystem(h.system)
	w.forwarding.call = call
	if !w.Engine().RunTransaction("a command handler", func() { refusal = h.run(call) }) {
		refusal = fmt.Errorf("the server failed to carry out %s", h.info.Name)
	}
	w.running, w.forwarding.call = outer, Call{}
	return refusal
}
