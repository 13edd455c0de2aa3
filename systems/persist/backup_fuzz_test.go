package persist_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"testing"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/systems/persist"
)

// FuzzBackupRows varies what is inside the gzip, whose checksum would otherwise
// refuse every change.
func FuzzBackupRows(f *testing.F) {
	f.Add([]byte("\x08m/format\x011\x01k\x00"))
	f.Add(binary.AppendUvarint(nil, 1<<63))
	f.Fuzz(func(t *testing.T, content []byte) {
		var file bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&file, gzip.NoCompression)
		zip.Name, zip.Comment = "game", "Throng backup"
		_, _ = zip.Write(content)
		expect.NoError(t, zip.Close())

		var want, got []string
		rest := content
		for length, size := binary.Uvarint(rest); size > 0 && length <= uint64(len(rest)-size); length, size = binary.Uvarint(rest) {
			want, rest = append(want, string(rest[size:][:length])), rest[size+int(length):]
		}
		err := persist.ReadBackup(&file, "game", func(key, value []byte) error {
			got = append(got, string(key), string(value))
			return nil
		})
		if len(rest) > 0 || len(want)%2 == 1 {
			expect.Error(t, err, "damaged or truncated")
			return
		}
		expect.NoError(t, err)
		expect.Equal(t, got, want)
	})
}
