package persist

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

// Format is the version of the stored data's layout, which docs/saving.md gives.
const Format = 1

const (
	metadataPrefix = "m/"
	formatKey      = "m/format" // in decimal and with no checksum, in every format
	clockKey       = "m/clock"
	worldKey       = "m/world"
	stopsKey       = "m/stops"
	restoringKey   = "m/restoring"
	oncePrefix     = "m/once/"
	secretPrefix   = "m/secret/"
	typePrefix     = "m/type/"
	playerPrefix   = "p/"

	refLimitKey      = "m/refs"
	terrainHeaderKey = "m/terrain"
	terrainPrefix    = "t"
)

// A keyPrefix is the first byte of an entity's keys, and determines when the entity is loaded.
type keyPrefix byte

const (
	worldPrefix  keyPrefix = 'e' // loaded at start-up
	avatarPrefix keyPrefix = 'a' // loaded at login
)

const entityKeyLength = 1 + 8 + 4

func (s keyPrefix) appendEntityPrefix(dst []byte, ref ecs.Ref) []byte {
	return binary.BigEndian.AppendUint64(append(dst, byte(s)), uint64(ref))
}

// appendRowKey appends the key of one row of an entity. Row 0 is the snapshot, and the deltas
// start at 1.
func (s keyPrefix) appendRowKey(dst []byte, ref ecs.Ref, row int32) []byte {
	return binary.BigEndian.AppendUint32(s.appendEntityPrefix(dst, ref), uint32(row))
}

func parseEntityKey(key []byte) (ref ecs.Ref, row int32, ok bool) {
	if len(key) != entityKeyLength || keyPrefix(key[0]) != worldPrefix && keyPrefix(key[0]) != avatarPrefix {
		return 0, 0, false
	}
	return ecs.Ref(binary.BigEndian.Uint64(key[1:])), int32(binary.BigEndian.Uint32(key[9:])), true
}

// A clockRecord is the value of clockKey. Every save writes it.
type clockRecord struct {
	Millis  int64   `json:"millis"`
	LastRef ecs.Ref `json:"last_ref"`
	Closed  bool    `json:"closed"` // this was the last save of a clean shutdown
}

// worldMetadata is written at every start.
type worldMetadata struct {
	components.WorldIdentity
	RunCount       int64  `json:"run_count"`
	SetupSeed      string `json:"setup_seed"`
	ConfiguredSeed int64  `json:"configured_seed"` // world.seed in the first run
}

// A playerHeader maps a player's id to their avatar. Seen and Played are in game time.
type playerHeader struct {
	Ref    ecs.Ref `json:"ref"`
	Guest  bool    `json:"guest"`
	Seen   int64   `json:"seen_millis"`
	Played int64   `json:"played_millis"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// putWithChecksum adds a row to batch. It appends the checksum of key and value to value.
func putWithChecksum(batch *store.Batch, key, value []byte) {
	batch.Put(key, binary.BigEndian.AppendUint32(value, checksum(key, value)))
}

func putJSON(batch *store.Batch, key string, value any) {
	text, _ := json.Marshal(value) // every caller's type marshals
	putWithChecksum(batch, []byte(key), text)
}

// verifyChecksum returns the stored value without its trailing checksum, or an error if that
// does not match.
func verifyChecksum(key, stored []byte) (value []byte, err error) {
	end := len(stored) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(key, stored[:end]) {
		return nil, newDamageError(key, errors.New("its checksum is wrong"))
	}
	return stored[:end], nil
}

func decodeJSONRow(key, stored []byte, into any) error {
	value, err := verifyChecksum(key, stored)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(value, into); err != nil {
		return newDamageError(key, err)
	}
	return nil
}

func newDamageError(key []byte, cause error) error {
	name := fmt.Sprintf("%q", key)
	if ref, row, ok := parseEntityKey(key); ok {
		name = fmt.Sprintf("%x (entity %d, row %d)", key, ref, row)
	}
	return fmt.Errorf("the record with key %s is damaged, and was left as it is: %w; restore a backup", name, cause)
}
