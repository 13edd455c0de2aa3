package persist

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/systems/persist/store"
)

// metadata holds the rows under metadataPrefix: everything but entities, players and terrain
// blocks.
type metadata struct {
	clock         clockRecord
	world         worldMetadata
	refLimit      ecs.Ref // the last reservation that was made outside a save
	terrain       terrain.EditsHeader
	stopTimes     []int64 // the game time, in milliseconds, at which each recent run ended
	completedOnce map[string]bool
	secrets       map[string][]byte
	types         map[string]bool // the keys of the stored component schemas
}

var (
	errFound   = errors.New("found")
	errNoWorld = errors.New("no world is saved there")
)

// readValue returns the value of key, or nil if the key does not exist.
func readValue(ctx context.Context, db store.Reader, key string) (value []byte, err error) {
	err = db.Scan(ctx, []byte(key), func(found, v []byte) error {
		if string(found) == key {
			value = append([]byte{}, v...)
		}
		return errFound // stop: any later row only has key as a prefix
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return value, err
}

func isEmpty(ctx context.Context, db store.Reader) (bool, error) {
	err := db.Scan(ctx, nil, func(_, _ []byte) error { return errFound })
	if errors.Is(err, errFound) {
		return false, nil
	}
	return true, err
}

func checkFormat(value []byte) error {
	format, err := strconv.Atoi(string(value))
	if err != nil || format < 1 {
		return newDamageError([]byte(formatKey), errors.New("it holds no format version"))
	}
	if format > Format {
		return fmt.Errorf("the data is in format %d, and this program knows only up to %d: run a newer one", format, Format)
	}
	return nil
}

func newMetadata() *metadata {
	return &metadata{completedOnce: map[string]bool{}, secrets: map[string][]byte{}, types: map[string]bool{}}
}

// readMetadata returns an error if the store is empty (errNoWorld), partly restored, damaged, in
// a newer format, or has a schema that conflicts with this program's.
func readMetadata(ctx context.Context, db store.Reader) (*metadata, error) {
	if empty, err := isEmpty(ctx, db); err != nil {
		return nil, err
	} else if empty {
		return nil, errNoWorld
	}
	if marker, err := readValue(ctx, db, restoringKey); err != nil {
		return nil, err
	} else if marker != nil {
		return nil, errors.New("a restore was interrupted: run it again")
	}
	format, err := readValue(ctx, db, formatKey)
	if err == nil {
		err = checkFormat(format)
	}
	if err != nil {
		return nil, err
	}
	m := newMetadata()
	m.clock.Millis = -1
	if err := db.Scan(ctx, []byte(metadataPrefix), m.readRow); err != nil {
		return nil, err
	}
	if m.clock.Millis < 0 {
		return nil, newDamageError([]byte(clockKey), errors.New("it is missing"))
	}
	return m, nil
}

func (m *metadata) readRow(key, value []byte) error {
	switch name := string(key); {
	case name == clockKey:
		return decodeJSONRow(key, value, &m.clock)
	case name == worldKey:
		return decodeJSONRow(key, value, &m.world)
	case name == refLimitKey:
		return decodeJSONRow(key, value, &m.refLimit)
	case name == terrainHeaderKey:
		return m.readTerrainHeader(key, value)
	case name == stopsKey:
		return decodeJSONRow(key, value, &m.stopTimes)
	case strings.HasPrefix(name, oncePrefix):
		m.completedOnce[name[len(oncePrefix):]] = true
	case strings.HasPrefix(name, secretPrefix):
		var secret []byte
		err := decodeJSONRow(key, value, &secret)
		m.secrets[name[len(secretPrefix):]] = secret
		return err
	case strings.HasPrefix(name, typePrefix):
		m.types[name] = true
		return checkType(key, value)
	}
	return nil
}

// putSchema adds the schema of component type t to batch, unless it is stored already. Every
// version is kept, so that a field number cannot be reused with another type while old records
// still contain it.
func (m *metadata) putSchema(batch *store.Batch, t *attr.Type) {
	text, _ := json.Marshal(attr.Describe([]*attr.Type{t}, attr.Saved)) // a schema always marshals
	hash := sha256.Sum256(text)
	if key := fmt.Sprintf("%s%d/%x", typePrefix, t.Component, hash[:8]); !m.types[key] {
		m.types[key] = true
		putWithChecksum(batch, []byte(key), text)
	}
}

func checkType(key, value []byte) error {
	var schema attr.Schema
	if err := decodeJSONRow(key, value, &schema); err != nil {
		return err
	}
	stored, err := schema.Entity()
	if err != nil {
		return newDamageError(key, err)
	}
	for _, component := range stored.Fields {
		if current := attr.Component(component.Number); current != nil {
			if change, ok := errors.AsType[*attr.TypeError](attr.Reconcile(current, component.Type)); ok {
				return fmt.Errorf("%s is %v in this program, but was saved as %v: change it back, and give the new field a number of its own",
					change.Where, change.Ours, change.Theirs)
			}
		}
	}
	return nil
}

// findStopTime returns the game time at which the run that includes millis ended, or millis if
// no such stop is recorded.
func (m *metadata) findStopTime(millis int64) int64 {
	if at, _ := slices.BinarySearch(m.stopTimes, millis); at < len(m.stopTimes) {
		return m.stopTimes[at]
	}
	return millis
}
