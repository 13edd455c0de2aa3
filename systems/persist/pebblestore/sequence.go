package pebblestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Batches are numbered from 1. Batch n sets sequence row n and deletes row n-1, except that
// batch 1 sets row 0 permanently. So an intact database has rows 0 and n. One that has lost its
// first batches lacks row 0, and one with a gap keeps the row before the gap. The loss of
// the last batches shows against the number in the confirmedFile, which is outside Pebble.

const (
	sequencePrefix   = "\xffsequence/" // beyond every key that Scan visits
	sequenceRowsSize = 128
)

func encodeSequenceKey(sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(sequencePrefix), sequence)
}

func addSequenceRows(rows *pebble.Batch, sequence uint64) {
	_ = rows.Set(encodeSequenceKey(sequence), nil, nil) // these fail only in an indexed batch
	if sequence == 1 {
		_ = rows.Set(encodeSequenceKey(0), nil, nil)
	} else {
		// Each row is set once, so a flush can drop the pair and leave no tombstone.
		_ = rows.SingleDelete(encodeSequenceKey(sequence-1), nil)
	}
}

// readSequenceRows returns the number of the last batch, or an error if an earlier one is missing.
func readSequenceRows(db *pebble.DB) (uint64, error) {
	var found []uint64
	err := scanRange(db, []byte(sequencePrefix), nil, func(key, _ []byte) error {
		if len(key) != len(sequencePrefix)+8 {
			return fmt.Errorf("the key %q is malformed", key)
		}
		found = append(found, binary.BigEndian.Uint64(key[len(sequencePrefix):]))
		return nil
	})
	switch {
	case err != nil || len(found) == 0:
		return 0, err
	case found[0] != 0:
		return 0, errors.New("its files lack its first writes")
	case len(found) != 2:
		return 0, fmt.Errorf("its files lack the writes that follow write %d", found[min(1, len(found)-1)])
	}
	return found[1], nil
}

// A confirmedFile holds the number of the last confirmed batch and its checksum. It has a
// fixed size within one sector, and is overwritten in place.
type confirmedFile struct {
	path string

	mutex   sync.Mutex
	file    vfs.File
	content []byte // nil while it is unknown
}

func encodeConfirmed(sequence uint64) []byte {
	digits := fmt.Appendf(nil, "%020d", sequence)
	return fmt.Appendf(digits, " %08x\n", crc32.ChecksumIEEE(digits))
}

func decodeConfirmed(content []byte) (uint64, error) {
	digits, _, _ := bytes.Cut(content, []byte(" "))
	sequence, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil || !bytes.Equal(content, encodeConfirmed(sequence)) {
		return 0, fmt.Errorf("its file %s has a wrong size or checksum", confirmedName)
	}
	return sequence, nil
}

func (c *confirmedFile) readSequence() (uint64, error) {
	content, err := os.ReadFile(c.path)
	if err != nil {
		return 0, err
	}
	return decodeConfirmed(content)
}

// open prepares for writeSequence. If the file is missing, it creates it atomically.
func (c *confirmedFile) open(disk *disk, sequence uint64) error {
	_, err := os.Stat(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = c.create(disk, sequence)
	}
	if err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	file, err := disk.OpenReadWrite(c.path, vfs.WriteCategoryUnspecified)
	if err == nil {
		c.file = file
	}
	return err
}

func (c *confirmedFile) create(disk *disk, sequence uint64) error {
	temporary := c.path + ".tmp"
	file, err := disk.Create(temporary, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(encodeConfirmed(sequence))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := disk.Rename(temporary, c.path); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(c.path))
}

// writeSequence must follow the batch's sync, or a crash could leave the file ahead of the log.
func (c *confirmedFile) writeSequence(sequence uint64) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.content = nil
	if c.file == nil {
		return errClosed
	}
	content := encodeConfirmed(sequence)
	if _, err := c.file.WriteAt(slices.Clone(content), 0); err != nil { // a vfs.File may modify its argument
		return err
	}
	c.content = content
	return c.file.SyncData()
}

// verifyContent detects another store that was copied over this one, which keeps the inodes.
func (c *confirmedFile) verifyContent() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.content == nil {
		return nil
	}
	content := make([]byte, len(c.content))
	if _, err := c.file.ReadAt(content, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(content, c.content) {
		return &lostFileError{c.path, "overwritten"}
	}
	return nil
}

func (c *confirmedFile) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	file := c.file
	c.file, c.content = nil, nil
	if file == nil {
		return nil
	}
	return file.Close()
}
