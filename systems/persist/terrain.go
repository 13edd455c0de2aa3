package persist

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs/terrain"
)

// terrainState holds the terrain's edits, which the store has as one row for each block.
type terrainState struct {
	edits       terrain.Edits
	savedHeader terrain.EditsHeader
}

// A block's key is terrainPrefix, and then its column and row as uint16s.
const terrainKeyLength = len(terrainPrefix) + 2 + 2

// loadTerrainRow checks a stored block, and adds it to edits.
func loadTerrainRow(edits *terrain.Edits, key, stored []byte) error {
	if len(key) != terrainKeyLength {
		return newDamageError(key, errors.New("the key is malformed"))
	}
	value, err := verifyChecksum(key, stored)
	if err != nil {
		return err
	}
	coordinates := key[len(terrainPrefix):]
	index := terrain.BlockIndex{X: binary.BigEndian.Uint16(coordinates), Y: binary.BigEndian.Uint16(coordinates[2:])}
	if err := edits.LoadBlock(index, value); err != nil {
		return newDamageError(key, err)
	}
	return nil
}

func (f *metadata) readTerrainHeader(key, stored []byte) error {
	if err := decodeJSONRow(key, stored, &f.terrain); err != nil {
		return err
	}
	if err := f.terrain.Validate(); err != nil {
		return newDamageError(key, err)
	}
	return nil
}

func (b *backend) loadTerrain(ctx context.Context) error {
	edits := &b.terrain.edits
	edits.Header, b.terrain.savedHeader = b.metadata.terrain, b.metadata.terrain
	err := b.store.Scan(ctx, []byte(terrainPrefix), func(key, value []byte) error { return loadTerrainRow(edits, key, value) })
	if err != nil {
		return err
	}
	if !edits.IsEmpty() && edits.Header.CellSize == 0 {
		return newDamageError([]byte(terrainHeaderKey), errors.New("it is missing"))
	}
	if edits.Header.ReplacesMap() {
		b.log.Info("the saved world has its own map, from Terrain.Use, which overrides any map file",
			"columns", edits.Header.Columns, "rows", edits.Header.Rows)
	}
	return nil
}

func (b *backend) trackTerrain() { b.world.Resource[components.Terrain]().TrackEdits(&b.terrain.edits) }

// saveTerrain adds the dirty blocks to the next batch.
func (b *backend) saveTerrain() {
	t := &b.terrain
	if t.edits.Header != t.savedHeader {
		t.savedHeader = t.edits.Header
		putJSON(&b.nextBatch, terrainHeaderKey, t.savedHeader)
	}
	for index, encoded := range t.edits.TakeDirty() {
		b.key = append(b.key[:0], terrainPrefix...)
		b.key = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b.key, index.X), index.Y)
		if len(encoded) == 0 {
			b.nextBatch.Delete(b.key)
		} else {
			putWithChecksum(&b.nextBatch, b.key, encoded)
		}
	}
}
