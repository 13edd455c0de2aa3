// Package store defines what the persist system needs of a database: ordered key-value rows,
// written in atomic batches.
package store

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

// ErrInUse is returned by opening a store that another server has open.
var ErrInUse = errors.New("another server is using this data")

// ErrFatal is wrapped by an error after which no write can succeed: the data is gone, or
// another server has taken it over. The server then halts instead of retrying.
var ErrFatal = errors.New("this server can no longer save")

// A Reader reads a store. Any goroutine may use it.
type Reader interface {
	// Scan calls visit for each row whose key starts with prefix, in key order, from one
	// consistent snapshot. It stops at visit's first error, and returns that. key and value are
	// valid only during the call of visit, which must not call the store.
	Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error
	Close() error
}

// A Store is one world's data, open to one server. Any goroutine may use it.
type Store interface {
	Reader
	// Write applies batch atomically, and returns nil only once it is durable. After an error
	// the batch may or may not have been applied, and can be written again.
	Write(ctx context.Context, batch *Batch) error
}

// A Watcher is a Store that also detects fatal errors between writes.
type Watcher interface {
	// Watch blocks until the store fails permanently, and then returns an error that
	// wraps ErrFatal. It returns nil when ctx ends or the store is closed.
	Watch(ctx context.Context) error
}

// A Batch is a list of writes. The last write to a key wins. The zero value is empty.
type Batch struct{ data []byte }

// Put sets a key to a value that is not empty. It copies both.
func (b *Batch) Put(key, value []byte) {
	b.data = append(binary.AppendUvarint(b.data, uint64(len(key))), key...)
	b.data = append(binary.AppendUvarint(b.data, uint64(len(value))), value...)
}

// Delete removes a key, if it is there.
func (b *Batch) Delete(key []byte) { b.Put(key, nil) }

// Size returns the approximate size of the keys and values, in bytes.
func (b *Batch) Size() int { return len(b.data) }

// Reset empties the batch. It keeps a buffer of up to 1 MB for reuse.
func (b *Batch) Reset() {
	const maxRetainedSize = 1 << 20
	b.data = b.data[:0]
	if cap(b.data) > maxRetainedSize {
		b.data = nil
	}
}

// All yields the writes in order. An empty value is a deletion.
func (b *Batch) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := b.data; len(rest) > 0; {
			var key, value []byte
			key, rest = cutLengthPrefixed(rest)
			value, rest = cutLengthPrefixed(rest)
			if !yield(key, value) {
				return
			}
		}
	}
}

func cutLengthPrefixed(data []byte) (first, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}

// After returns the first key past all those with a prefix. No key starts with 0xff.
func After(prefix []byte) []byte {
	for i, p := range slices.Backward(prefix) {
		if p != 0xff {
			return append(prefix[:i:i], p+1)
		}
	}
	return []byte{0xff}
}
