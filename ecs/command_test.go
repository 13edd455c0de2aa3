package ecs_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

type order struct {
	Small  uint8   `json:"small"`
	Signed int16   `json:"signed"`
	Ratio  float32 `json:"ratio"`
	Text   string  `json:"text"`
	Data   []byte  `json:"data"`
	Stops  []stop  `json:"stops"`
}

type stop struct{ At ecs.Ref }

func (o *order) Validate() error {
	if o.Small == 13 {
		return errors.New("unlucky")
	}
	return nil
}

type fields = map[string]any

func executeOrder(t *testing.T, w *ecs.World, from *ecs.Sender, payload any) error {
	t.Helper()
	encoded, err := msgpack.Marshal(payload)
	expect.NoError(t, err)
	return w.Engine().Execute(from, []byte("order"), encoded)
}

func TestCommand_ValidatesPayloadBeforeHandler(t *testing.T) {
	w, got := newWorld(), []order(nil)
	ecs.NewCommand[order]("order", ecs.PerSecond(100)).Handle(w, func(_ ecs.Ref, o order) error {
		got = append(got, o)
		return nil
	})
	for refusal, payload := range map[string]any{
		"small: want an integer from 0 to 255":         fields{"small": 300},
		"signed: want an integer from -32768 to 32767": fields{"signed": uint64(math.MaxUint64)},
		"small: want an integer, got a fraction":       fields{"small": 1.5},
		"ratio: want a finite float32, got NaN":        fields{"ratio": math.NaN()},
		"ratio: want a finite float32, got 1e+300":     fields{"ratio": 1e300},
		"text: the text is not valid UTF-8":            fields{"text": "\xff"},
		"stops: At: want an integer from 0":            fields{"stops": []any{fields{"At": -1}}},
		`there is no field "smal"`:                     fields{"smal": 1},
		"want a map, got an array":                     []int{1},
		"unlucky":                                      fields{"small": 13},
	} {
		expect.Error(t, executeOrder(t, w, new(ecs.Sender), payload), refusal)
	}
	// JavaScript sends whole numbers as integers and fractions as float64.
	for _, payload := range []any{fields{"ratio": 2, "data": []byte{1}, "stops": []any{fields{"At": 7}}}, fields{"ratio": 0.5}, nil} {
		expect.NoError(t, executeOrder(t, w, new(ecs.Sender), payload))
	}
	expect.Equal(t, got, []order{{Ratio: 2, Data: []byte{1}, Stops: []stop{{7}}}, {Ratio: 0.5}, {}})
}

func TestCommand_RateLimitIsPerSenderInGameTime(t *testing.T) {
	w, throttled := newWorld(), new(ecs.Sender)
	ecs.NewCommand[order]("order", ecs.PerSecond(2)).Handle(w, func(ecs.Ref, order) error { return nil })
	expect.NoError(t, errors.Join(executeOrder(t, w, throttled, nil), executeOrder(t, w, throttled, nil)))
	for range 5 {
		expect.Error(t, executeOrder(t, w, throttled, nil), "too many order commands: at most 2 a second")
		expect.NoError(t, executeOrder(t, w, new(ecs.Sender), nil))
		w.Engine().Step(nil)
	}
	expect.NoError(t, executeOrder(t, w, throttled, nil))
}

func TestCommand_HandlerPanicIsRecovered(t *testing.T) {
	var log bytes.Buffer
	w := ecs.NewWorld(ecs.DefaultConfig(), slog.New(slog.NewTextHandler(&log, nil)))
	expect.NoError(t, w.Engine().Install(ecs.Schedule{ecs.NewEntry("kitchen", ecs.SetupFunc(func(w *ecs.World) {
		ecs.NewCommand[order]("order", ecs.PerSecond(2)).Handle(w, func(ecs.Ref, order) error { panic("burnt") })
	}))}))
	expect.Equal(t, executeOrder(t, w, new(ecs.Sender), nil).Error(), "the server failed to carry out order")
	expect.Equal(t, w.Engine().Panics(), 1)
	expect.Contains(t, log.String(), "system=kitchen", "panic=burnt")
}

func TestCommand_InvalidDeclarationPanics(t *testing.T) {
	type hidden struct{ N, n int } //nolint:unused // n is the mistake
	expect.Panic(t, "must be a struct", func() { ecs.NewCommand[int]("a", ecs.PerSecond(1)) })
	expect.Panic(t, "M: map[int]int is not supported", func() { ecs.NewEvent[struct{ M map[int]int }]("a", ecs.Normal) })
	expect.Panic(t, "n needs an exported name", func() { ecs.NewEvent[hidden]("a", ecs.Normal) })
	expect.Panic(t, "needs a rate from", func() { ecs.NewCommand[stop]("a", ecs.Rate{}) })
	expect.Panic(t, `both handle command "a"`, func() {
		w, command := newWorld(), ecs.NewCommand[stop]("a", ecs.PerSecond(1))
		command.Handle(w, nil)
		command.Handle(w, nil)
	})
}
