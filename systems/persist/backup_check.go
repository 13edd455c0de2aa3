package persist

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/terrain"
)

// A rowChecker is given all rows of a world in order, and finds those that a start-up or a
// login would refuse. It holds one entity at a time, and the avatars' refs.
//
// Errors wait for the last row, because the format and the types, which come after the
// entities, decide what an earlier error means.
type rowChecker struct {
	metadata *metadata
	format   []byte
	lastKey  []byte
	entity   loadedEntity
	avatars  map[ecs.Ref]struct{}
	maxRef   ecs.Ref

	restoring bool
	damageErr error // the first row that is damaged for any program
	decodeErr error // the first entity that this program cannot decode
	typeErr   error // the first stored type that conflicts with this program's
}

func newRowChecker() *rowChecker {
	c := &rowChecker{metadata: newMetadata(), avatars: map[ecs.Ref]struct{}{}}
	c.metadata.clock.Millis = -1
	return c
}

func (c *rowChecker) addRow(key, value []byte) {
	c.damageErr = cmp.Or(c.damageErr, c.checkRow(key, value))
	c.lastKey = append(c.lastKey[:0], key...)
}

func (c *rowChecker) checkRow(key, value []byte) error {
	if bytes.Compare(key, c.lastKey) <= 0 || key[0] == 0xff {
		return newDamageError(key, errors.New("the key is repeated, out of order or reserved"))
	}
	if string(key) == formatKey {
		c.format = bytes.Clone(value)
		return nil
	}
	if _, err := verifyChecksum(key, value); err != nil {
		return err
	}
	switch name := string(key); {
	case keyPrefix(key[0]) == worldPrefix || keyPrefix(key[0]) == avatarPrefix:
		c.decodeErr = cmp.Or(c.decodeErr, c.checkEntityRow(key, value))
	case name == restoringKey:
		c.restoring = true
	case strings.HasPrefix(name, typePrefix):
		c.typeErr = cmp.Or(c.typeErr, c.metadata.readRow(key, value))
	case strings.HasPrefix(name, metadataPrefix):
		return c.metadata.readRow(key, value)
	case strings.HasPrefix(name, playerPrefix):
		return c.checkPlayerRow(key, value)
	case strings.HasPrefix(name, terrainPrefix) && c.metadata.terrain.CellSize == 0:
		return newDamageError([]byte(terrainHeaderKey), errors.New("it is missing"))
	case strings.HasPrefix(name, terrainPrefix):
		return loadTerrainRow(&terrain.Edits{Header: c.metadata.terrain}, key, value)
	}
	return nil
}

func (c *rowChecker) checkEntityRow(key, value []byte) error {
	ref, _, _ := parseEntityKey(key)
	if ref != c.entity.ref || !bytes.HasPrefix(c.lastKey, key[:1]) {
		c.entity = loadedEntity{}
	}
	if keyPrefix(key[0]) == avatarPrefix {
		c.avatars[ref] = struct{}{}
	}
	c.maxRef = max(c.maxRef, ref)
	return c.entity.addRow(key, value)
}

func (c *rowChecker) checkPlayerRow(key, value []byte) error {
	var h playerHeader
	if err := decodeJSONRow(key, value, &h); err != nil {
		return err
	}
	if _, ok := c.avatars[h.Ref]; !ok {
		return newDamageError(avatarPrefix.appendRowKey(nil, h.Ref, 0), errors.New("it is missing"))
	}
	return nil
}

// findDamage returns an error if the program that wrote the rows could not load them.
func (c *rowChecker) findDamage() error {
	if len(c.lastKey) == 0 && c.damageErr == nil {
		return errNoWorld
	}
	if c.restoring {
		return errors.New("it holds a restore that was interrupted")
	}
	if err := checkFormat(c.format); err != nil {
		return err
	}
	switch clock := c.metadata.clock; {
	case c.damageErr != nil:
		return c.damageErr
	case clock.Millis < 0:
		return newDamageError([]byte(clockKey), errors.New("it is missing"))
	case clock.Closed && c.maxRef > clock.LastRef:
		return newDamageError([]byte(clockKey), errors.New("its last_ref is below a stored entity's ref"))
	case c.typeErr == nil:
		return c.decodeErr
	}
	return nil
}

// findLoadError returns an error if this program could not load the rows.
func (c *rowChecker) findLoadError() error { return cmp.Or(c.findDamage(), c.typeErr) }
