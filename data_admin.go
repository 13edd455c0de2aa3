package throng

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/throng-go/throng/internal/admin"
	"github.com/throng-go/throng/internal/credential"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/pebblestore"
	"github.com/throng-go/throng/systems/persist/store"
)

// A storeAccess is the address and token with which the backup and show commands read an
// embedded store through the admin listener, since only one process can open that store. The
// server writes it to admin.json in the store's directory, so only users who can read the
// store's files can read its rows this way.
type storeAccess struct {
	Address string `json:"address"`
	Token   string `json:"token"`

	game, path string
}

func (p *serverConfig) storeAccessPath() string { return filepath.Join(p.storeDir(), "admin.json") }

// newStoreAccess generates a token. The handler is nil unless the store is embedded.
func (p *serverConfig) newStoreAccess() (*storeAccess, http.Handler) {
	access := &storeAccess{Token: rand.Text(), game: p.storeName}
	if system := p.persistSystem(); system != nil {
		if db, embedded := system.Store().(*pebblestore.Store); embedded {
			if db.Dir() == p.storeDir() {
				access.path = p.storeAccessPath()
			}
			return access, access.newHandler(db)
		}
	}
	return access, nil
}

// writeFile records address and writes admin.json, if the store is in the configured directory.
func (access *storeAccess) writeFile(address string) error {
	access.Address = address
	if access.path == "" {
		return nil
	}
	text, _ := json.Marshal(access) // it is plain data
	return credential.WritePrivateFile(access.path, text)
}

func (access *storeAccess) newHandler(db store.Reader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		prefix, err := hex.DecodeString(r.FormValue("prefix"))
		if err != nil || !admin.HasToken(r, []byte(access.Token)) {
			http.Error(w, "this is for the backup and show commands", http.StatusForbidden)
			return
		}
		admin.KeepOpen(w, r)
		if _, err := persist.WriteRows(r.Context(), w, db, access.game, prefix); err != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

func (p *serverConfig) readThroughServer() (store.Reader, error) {
	access := &storeAccess{game: p.storeName}
	if text, err := os.ReadFile(p.storeAccessPath()); err != nil || json.Unmarshal(text, access) != nil || access.Address == "" {
		return nil, fmt.Errorf("a server is using %s, and has no admin listener to read it through: stop it, or start it with --admin", p.storeDir())
	}
	return access, nil
}

// Scan implements store.Reader.
func (access *storeAccess) Scan(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s/store?prefix=%x", access.Address, prefix), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+access.Token)
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // HTTP_PROXY must not get the token or the rows
	response, err := direct.Do(request)
	if err != nil {
		return fmt.Errorf("the server that is using the store does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server that is using the store answers %s: try again once it has started", response.Status)
	}
	return persist.ReadBackup(response.Body, access.game, visit)
}

// Close implements store.Reader.
func (*storeAccess) Close() error { return nil }
