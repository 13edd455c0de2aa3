package admin

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"github.com/throng-go/throng/internal/credential"
)

// tokenFileName is the file in the data directory that holds the generated token.
const tokenFileName = "admin.token"

type tokenFile = credential.Files[[]byte]

// A token authorizes admin requests.
type token struct {
	file        *tokenFile // nil if the token is only in memory
	inMemory    []byte
	isGenerated bool // and not from admin.token_file
}

func (t token) getValue() []byte {
	if t.file == nil {
		return t.inMemory
	}
	return t.file.Value()
}

func (t token) watch() (stop func()) {
	if t.file == nil {
		return func() {}
	}
	return t.file.Watch()
}

// openToken reads configuredPath if it is set, and otherwise returns a generated token,
// which dataDirectory stores if it is set.
func openToken(configuredPath, dataDirectory string, log *slog.Logger) (token, error) {
	if configuredPath != "" {
		file, err := loadTokenFile(configuredPath, log)
		return token{file: file}, err
	}
	generated := token{inMemory: generateToken(), isGenerated: true}
	if dataDirectory == "" {
		return generated, nil
	}
	var err error
	generated.file, err = loadOrCreateTokenFile(filepath.Join(dataDirectory, tokenFileName), generated.inMemory, log)
	if err != nil { // as on a read-only file system, with the world in PostgreSQL
		log.Warn("cannot store the admin token, so it changes at each start: set admin.token_file to keep one", "error", err)
	}
	return generated, nil
}

func generateToken() []byte {
	var random [20]byte
	_, _ = rand.Read(random[:]) // it never fails
	return hex.AppendEncode(nil, random[:])
}

func loadTokenFile(path string, log *slog.Logger) (*tokenFile, error) {
	parse := func(texts [][]byte) ([]byte, error) { return texts[0], credential.CheckSecret(texts[0]) }
	return credential.Load("token_file", log, parse, path)
}

// loadOrCreateTokenFile writes replacement to path unless that holds a valid, private token.
func loadOrCreateTokenFile(path string, replacement []byte, log *slog.Logger) (*tokenFile, error) {
	file, err := loadPrivateTokenFile(path, log)
	if err == nil {
		return file, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		log.Warn("replacing the stored admin token", "error", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := credential.WritePrivateFile(path, fmt.Appendf(nil, "%s\n", replacement)); err != nil {
		return nil, err
	}
	return loadTokenFile(path, log)
}

func loadPrivateTokenFile(path string, log *slog.Logger) (*tokenFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" { // there, modes do not reflect access
		return nil, fmt.Errorf("%s has mode %04o, so other users may know it", path, info.Mode().Perm())
	}
	return loadTokenFile(path, log)
}
