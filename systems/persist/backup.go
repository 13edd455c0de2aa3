package persist

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/throng-go/throng/systems/persist/store"
)

// A backup is a gzip stream, whose checksum detects corruption and truncation. Its header names
// the game. Its content is alternating keys and values, each preceded by its length as a
// uvarint.
const backupComment = "Throng backup"

// ErrNotEmpty is returned by RestoreBackup for a store that holds a world.
var ErrNotEmpty = errors.New("a world is saved there already")

// Backup writes a consistent snapshot of the rows whose keys start with prefix. With an empty
// prefix it is a full backup, and fails if any row is damaged.
func Backup(ctx context.Context, out io.Writer, db store.Reader, game string, prefix []byte) (rows int, err error) {
	if len(prefix) > 0 {
		return WriteRows(ctx, out, db, game, prefix)
	}
	return WriteRows(ctx, out, checkedReader{db}, game, nil)
}

// A checkedReader's Scan, which must be of all rows, fails at its end if any is damaged.
type checkedReader struct{ store.Reader }

func (r checkedReader) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	checker := newRowChecker()
	err := r.Reader.Scan(ctx, prefix, func(key, value []byte) error {
		checker.addRow(key, value)
		return visit(key, value)
	})
	if err != nil {
		return err
	}
	return checker.findDamage()
}

// WriteRows is [Backup] without the check, for a receiver that checks the rows itself.
func WriteRows(ctx context.Context, out io.Writer, db store.Reader, game string, prefix []byte) (rows int, err error) {
	zip, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	zip.Name, zip.Comment = game, backupComment
	var row []byte
	err = db.Scan(ctx, prefix, func(key, value []byte) error {
		row = append(binary.AppendUvarint(row[:0], uint64(len(key))), key...)
		row = append(binary.AppendUvarint(row, uint64(len(value))), value...)
		rows++
		_, err := zip.Write(row)
		return err
	})
	if err != nil {
		return 0, err // without the gzip trailer, readers reject the stream as truncated
	}
	return rows, zip.Close()
}

// ReadBackup calls visit for each row of a backup of game. The rows are known to be intact only
// once it has returned nil.
func ReadBackup(in io.Reader, game string, visit func(key, value []byte) error) error {
	zip, err := gzip.NewReader(in)
	if err != nil || zip.Comment != backupComment {
		return errors.New("this is not a Throng backup")
	}
	if zip.Name != game {
		return fmt.Errorf("this is a backup of %q, not of %q: choose the game with --game", zip.Name, game)
	}
	var key, value bytes.Buffer
	for content := bufio.NewReader(zip); ; {
		if _, err := content.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if err := errors.Join(readLengthPrefixed(&key, content), readLengthPrefixed(&value, content)); errors.Is(err, errRowTooLarge) {
			return errRowTooLarge
		} else if err != nil {
			return errors.New("the backup is damaged or truncated")
		}
		if err := visit(key.Bytes(), value.Bytes()); err != nil {
			return err
		}
	}
}

// maxRowSize keeps a small file from decompressing to more than fits in memory.
const maxRowSize = 256 << 20

var errRowTooLarge = fmt.Errorf("the backup is damaged or truncated: a row claims more than %d MB", maxRowSize>>20)

// readLengthPrefixed reads one key or value. The buffer grows with the bytes actually read, not
// with the declared length.
func readLengthPrefixed(into *bytes.Buffer, content *bufio.Reader) error {
	into.Reset()
	length, err := binary.ReadUvarint(content)
	if length > maxRowSize {
		return errRowTooLarge
	} else if err == nil {
		_, err = io.CopyN(into, content, int64(length))
	}
	return err
}

// CheckBackup returns an error unless a backup is complete, and this program can load every
// row of it, including those of players who are offline.
func CheckBackup(in io.ReadSeeker, game string) error {
	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return err
	}
	checker := newRowChecker()
	err := ReadBackup(in, game, func(key, value []byte) error {
		checker.addRow(key, value)
		return nil
	})
	if err != nil {
		return err
	}
	if err := checker.findLoadError(); err != nil {
		return fmt.Errorf("the backup would not load: %w", err)
	}
	return nil
}

// RestoreBackup checks all of a backup, and then puts it in a store, which must be
// empty unless replace is set. If it is interrupted, no server opens the store until
// it has been run again.
func RestoreBackup(ctx context.Context, in io.ReadSeeker, db store.Store, game string, replace bool) (rows int, err error) {
	if err := CheckBackup(in, game); err != nil {
		return 0, err
	}
	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	empty, err := isEmpty(ctx, db)
	marker, markerErr := readValue(ctx, db, restoringKey)
	if err := errors.Join(err, markerErr); err != nil {
		return 0, err
	}
	if !empty && marker == nil && !replace {
		return 0, ErrNotEmpty
	}

	if err := clearStore(ctx, db); err != nil {
		return 0, err
	}
	var batch store.Batch
	err = ReadBackup(in, game, func(key, value []byte) error {
		rows++
		batch.Put(key, value)
		if batch.Size() < restoreBatchSize {
			return nil
		}
		defer batch.Reset()
		return writeRestoreBatch(ctx, db, &batch)
	})
	if err != nil {
		return 0, err
	}
	batch.Delete([]byte(restoringKey))
	return rows, writeRestoreBatch(ctx, db, &batch)
}

const restoreBatchSize = 1 << 20

// clearStore sets restoringKey in its first batch, and deletes every other row.
func clearStore(ctx context.Context, db store.Store) error {
	batches := []*store.Batch{{}}
	putJSON(batches[0], restoringKey, true)
	err := db.Scan(ctx, nil, func(key, _ []byte) error {
		if batches[len(batches)-1].Size() >= restoreBatchSize {
			batches = append(batches, new(store.Batch))
		}
		if string(key) != restoringKey {
			batches[len(batches)-1].Delete(key)
		}
		return nil
	})
	for i := 0; i < len(batches) && err == nil; i++ {
		err = writeRestoreBatch(ctx, db, batches[i])
	}
	return err
}

// writeRestoreBatch has a timeout, since a store would wait forever for a full disk.
func writeRestoreBatch(ctx context.Context, db store.Store, batch *store.Batch) error {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Duration(batch.Size()/restoreBatchSize)*time.Second)
	defer cancel()
	if err := db.Write(ctx, batch); err != nil {
		return fmt.Errorf("%w; run the restore again", err)
	}
	return nil
}
