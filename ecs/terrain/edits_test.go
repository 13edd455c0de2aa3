package terrain_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/internal/expect"
)

func expectSameCells(t expect.T, got, want *terrain.Map) {
	t.Helper()
	columns, rows := want.Size()
	for y := range int32(rows) {
		for x := range int32(columns) {
			if cell := (space.Point{X: x, Y: y}); got.At(cell) != want.At(cell) {
				t.Fatalf("cell %v is %d, want %d", cell, got.At(cell), want.At(cell))
			}
		}
	}
}

func TestEdits_StoredBlocksReproduceTheFills(t *testing.T) {
	const side = 150
	newBase := func() *terrain.Map {
		return terrain.Draw(side, side, func(x, y int) terrain.Kind { return terrain.Kind((x/7 + y/5) % 3) })
	}
	whole := rect(0, 0, side-1, side-1)
	rapid.Check(t, func(t *rapid.T) {
		want, edits, stored := newBase(), new(terrain.Edits), map[terrain.BlockIndex]string{}
		for range rapid.IntRange(0, 8).Draw(t, "fill count") {
			corners := rapid.SliceOfN(rapid.Int32Range(0, side-1), 4, 4).Draw(t, "corners")
			area := rect(min(corners[0], corners[1]), min(corners[2], corners[3]), max(corners[0], corners[1]), max(corners[2], corners[3]))
			kind := terrain.Kind(rapid.IntRange(0, 2).Draw(t, "kind"))
			undo := edits.Checkpoint(area)
			edits.Fill(area, kind)
			if rapid.Bool().Draw(t, "undo") {
				undo()
			} else {
				want.Fill(area, kind)
			}
			for index, encoded := range edits.TakeDirty() {
				stored[index] = string(encoded)
			}
		}
		loaded := new(terrain.Edits)
		for index, encoded := range stored {
			if encoded != "" {
				expect.NoError(t, loaded.LoadBlock(index, []byte(encoded)))
			}
		}
		got := newBase()
		got.Apply(loaded, whole)
		expectSameCells(t, got, want)

		got = terrain.New(side, side)
		got.Apply(want.ToEdits(1), whole)
		expectSameCells(t, got, want)
	})
}

func TestEdits_ResampleCoversTheSameArea(t *testing.T) {
	edits := &terrain.Edits{Header: terrain.EditsHeader{CellSize: 10}}
	edits.Fill(rect(0, 0, 99, 0), terrain.Open)
	edits.Fill(rect(63, 0, 64, 0), terrain.Wall) // units 630 to 649
	for cellSize, wall := range map[int32]space.Rect{5: rect(126, 0, 129, 1), 40: rect(15, 0, 16, 0)} {
		got, want := terrain.New(200, 4), terrain.New(200, 4)
		got.Apply(edits.Resample(cellSize), rect(0, 0, 199, 3))
		want.Fill(wall, terrain.Wall)
		expectSameCells(t, got, want)
	}
}

func FuzzEdits_LoadBlock(f *testing.F) {
	f.Add([]byte{64, 1, 2, 4})
	f.Add([]byte{64, 1, 1, 0})
	f.Add([]byte{1, 0, 0xff, 1, 0, 200, 0, 0, 0})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		edits := new(terrain.Edits)
		if err := edits.LoadBlock(terrain.BlockIndex{}, encoded); err != nil {
			expect.Equal(t, edits.IsEmpty(), true)
			return
		}
		m := terrain.New(64, 64)
		m.Apply(edits, rect(0, 0, 63, 63))
		_, changed := m.Apply(edits, rect(0, 0, 63, 63))
		expect.Equal(t, changed, false)
	})
}
