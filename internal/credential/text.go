package credential

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"github.com/throng-go/throng/internal/textfile"
)

// MaxBytes is the size limit of a credential's file or download.
const MaxBytes = 1 << 20

// ReadText returns a file's text with LF line ends and no surrounding white space. An
// error starts with setting.
func ReadText(setting, path string) ([]byte, error) {
	text, err := textfile.Read(path, "key file", MaxBytes)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// Omit path, which may be a secret that was configured in place of a file name.
		return nil, fmt.Errorf("%s: cannot read the file that it names: %w", setting, failure.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))), nil
}

var pemStart = []byte("-----BEGIN")

// CheckSecret returns an error unless text is one line that is long enough for a secret.
func CheckSecret(text []byte) error {
	const minLength = 32
	if bytes.Contains(text, pemStart) { // anyone who has a public key could use it as the secret
		return errors.New("holds a PEM key: name it in public_key_file instead")
	}
	if err := CheckLine(text); err != nil {
		return err
	}
	if len(text) < minLength {
		return fmt.Errorf("holds a secret of %d bytes, which could be guessed: use at least %d", len(text), minLength)
	}
	return nil
}

// CheckLine returns an error unless text is at most one line of UTF-8.
func CheckLine(text []byte) error {
	if !utf8.Valid(text) || bytes.ContainsAny(text, "\n\x00") {
		return errors.New("must hold one line of text, the secret itself")
	}
	return nil
}

// DecodePEM returns the blocks in text. Unlike pem.Decode, it fails if there is none, or
// if one is damaged or truncated.
func DecodePEM(text []byte) (blocks []*pem.Block, err error) {
	for range max(1, bytes.Count(text, pemStart)) {
		var block *pem.Block
		block, text = pem.Decode(text)
		if block == nil {
			return nil, errTruncatedPEM
		}
		blocks = append(blocks, block)
	}
	if rest := bytes.TrimSpace(text); len(rest) > 0 && bytes.HasPrefix(pemStart, rest) { // cut within a BEGIN line
		return nil, errTruncatedPEM
	}
	return blocks, nil
}

var errTruncatedPEM = errors.New("must hold whole PEM blocks, each from its -----BEGIN line to its -----END line")
