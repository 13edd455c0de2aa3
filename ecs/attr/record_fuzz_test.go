package attr_test

import (
	"math/rand/v2"
	"testing"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/internal/pack"
)

func encodeRecord(component attr.Value, change []byte) []byte {
	var w pack.Writer
	w.Array(2)
	w.Int(int64(attr.TypeOf(component).Component))
	w.Raw(change)
	return w.Buf
}

// FuzzRecord checks that any record that loads can be saved and loaded again without loss.
func FuzzRecord(f *testing.F) {
	e := &fixture.Editor{Rand: rand.New(rand.NewPCG(1, 1))}
	army := applyEdits(e, new(fixture.Army), 15)
	encoded := encodeRecord(army, attr.Collect(nil, army, attr.Store, attr.Saved))
	f.Add(encoded)
	f.Add([]byte{0x92, 0xcd, 0xff, 0xff, 0x92, 1, 2}) // a component that this program does not have
	for range 10 {
		encoded = append(encoded, encodeRecord(army, attr.Collect(nil, applyEdits(e, army, 4), attr.Store, attr.Saved))...)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var first, second attr.Record
		if first.Load(stored) != nil {
			return
		}
		saved := first.Unknown()
		for _, component := range first.Components {
			saved = append(saved, encodeRecord(component, attr.Copy(nil, component, attr.Saved))...)
		}
		expect.NoError(t, second.Load(saved))
		expect.Equal(t, second.Unknown(), first.Unknown())
		expect.Equal(t, len(second.Components), len(first.Components))
		for i, component := range first.Components {
			expect.Equal(t, attr.Copy(nil, second.Components[i], attr.Saved), attr.Copy(nil, component, attr.Saved))
		}
	})
}
