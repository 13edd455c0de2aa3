// Package textfile reads user-edited text files in the encodings that editors produce.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a file or pipe that is in UTF-8, or in UTF-16 with a byte-order mark.
// It fails if there are more than limit bytes; kind names the type of file in that error.
func Read(path, kind string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, newSizeError(path, kind, limit)
	}
	raw := &io.LimitedReader{R: file, N: limit + 1}
	text, err := io.ReadAll(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	if raw.N == 0 || int64(len(text)) > limit {
		return nil, newSizeError(path, kind, limit)
	}
	return text, err
}

func newSizeError(path, kind string, limit int64) error {
	if limit >= 1<<20 {
		return fmt.Errorf("%s: a %s may have at most %d MB", path, kind, limit>>20)
	}
	return fmt.Errorf("%s: a %s may have at most %d KB", path, kind, limit>>10)
}
