package terrain

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs/space"
)

// An encoded block is a list of runs of equal rows. Each is one byte with the number of
// rows, and then the masks of open, wall and bush cells as uvarints.

// TakeDirty yields each block that has changed since the last call, in order, with its
// encoding. That is empty for a block with no edits, and valid until the next block.
func (e *Edits) TakeDirty() iter.Seq2[BlockIndex, []byte] {
	indexes := slices.SortedFunc(maps.Keys(e.dirty), func(a, b BlockIndex) int {
		return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y))
	})
	e.dirty = nil
	return func(yield func(BlockIndex, []byte) bool) {
		var encoded []byte
		for _, index := range indexes {
			encoded = encoded[:0]
			if block := e.blocks[index]; block != nil {
				encoded = block.appendTo(encoded)
			}
			if !yield(index, encoded) {
				return
			}
		}
	}
}

func (b *editedBlock) appendTo(dst []byte) []byte {
	for rows := b[:]; len(rows) > 0; {
		rowCount := 1
		for rowCount < len(rows) && rows[rowCount] == rows[0] {
			rowCount++
		}
		dst = append(dst, byte(rowCount))
		for _, cells := range rows[0] {
			dst = binary.AppendUvarint(dst, cells)
		}
		rows = rows[rowCount:]
	}
	return dst
}

// LoadBlock adds a block that [Edits.TakeDirty] encoded, without marking it dirty.
func (e *Edits) LoadBlock(index BlockIndex, encoded []byte) error {
	if !maxMapBounds.Contains(index.origin()) {
		return fmt.Errorf("block %d,%d is outside the largest map", index.X, index.Y)
	}
	rows := make([]editedRow, 0, blockSide)
	for len(encoded) > 0 && len(rows) <= blockSide {
		rowCount := int(encoded[0])
		encoded = encoded[1:]
		var row editedRow
		for kind := range row {
			cells, size := binary.Uvarint(encoded)
			if size <= 0 {
				return errors.New("a cell mask is truncated or too long")
			}
			row[kind], encoded = cells, encoded[size:]
		}
		if row[Open]&row[Wall]|row[Open]&row[Bush]|row[Wall]&row[Bush] != 0 {
			return errors.New("a cell has two kinds")
		}
		for range rowCount {
			rows = append(rows, row)
		}
	}
	if len(rows) != blockSide {
		return fmt.Errorf("the block has %d rows, expected %d", len(rows), blockSide)
	}
	*e.ensureBlock(index) = editedBlock(rows)
	return nil
}

// Validate returns an error unless the header describes a possible grid.
func (h EditsHeader) Validate() error {
	if h.CellSize < 1 || h.CellSize > space.MaxSide {
		return fmt.Errorf("cell_size is %d, expected 1 to %d", h.CellSize, space.MaxSide)
	}
	if h.Columns == 0 && h.Rows == 0 {
		return nil
	}
	return CheckSize(h.Columns, h.Rows)
}
