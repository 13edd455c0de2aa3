package throng

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/pebblestore"
	"github.com/throng-go/throng/systems/persist/pgstore"
	"github.com/throng-go/throng/systems/persist/store"
)

type dataConfig struct {
	Dir string `toml:"dir" doc:"Folder in which each game has its embedded store; empty saves nothing."`
	URL string `toml:"url" doc:"A PostgreSQL URL, such as postgres://USER@HOST/DATABASE, to save there instead. PGPASSWORD may hold the password."`
}

// Validate checks the section. Its errors never include a value, which may contain a password.
func (c *dataConfig) Validate() error {
	if strings.Contains(c.Dir, "://") {
		return errors.New("dir: want a directory; a PostgreSQL URL goes in data.url")
	}
	if c.URL != "" {
		if err := pgstore.CheckURL(c.URL); err != nil {
			return fmt.Errorf("url: %w", err)
		}
	}
	return nil
}

// defaultDataDir is the default of data.dir on the command line.
const defaultDataDir = "data"

var errNoData = errors.New("this game has no store: give --data, or set data.url")

// storeName returns the name that separates a game's data from that of other games in the same
// directory or database.
func storeName(game string) string { return url.QueryEscape(cmp.Or(game, "game")) }

func (p *serverConfig) storeDir() string { return filepath.Join(p.data.Dir, p.storeName) }

// persistSystem returns the built-in persist system, or nil if it is disabled or replaced.
func (p *serverConfig) persistSystem() *persist.System {
	for _, entry := range p.order {
		if system, ok := entry.System.(*persist.System); ok {
			return system
		}
	}
	return nil
}

// provideStore gives the persist system the configured store, unless the game has set its own
// Open.
func (p *serverConfig) provideStore() {
	if system := p.persistSystem(); system != nil && system.Open == nil && p.data != (dataConfig{}) {
		system.Open = p.openStore
	}
}

// openStore opens the store to serve from.
func (p *serverConfig) openStore() (store.Store, error) {
	db, err := p.openConfiguredStore()
	if shared, ok := db.(*pgstore.Store); ok {
		if err := shared.CheckNotErased(context.Background()); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, err
}

func (p *serverConfig) openConfiguredStore() (db store.Store, err error) {
	switch {
	case p.data.URL != "":
		db, err = pgstore.Open(context.Background(), p.data.URL, p.storeName)
	case p.data.Dir != "":
		db, err = pebblestore.Open(p.storeDir(), p.log)
	default:
		err = errNoData
	}
	if errors.Is(err, store.ErrInUse) {
		return nil, fmt.Errorf("%w: stop it, or choose other data with --data or data.url", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w (--data or data.url chooses the store)", err)
	}
	return db, nil
}

// findCustomStore returns the game's own way to open its store. It returns nil if there is
// none, or if the settings name another store, as when moving a world between the two.
func (p *serverConfig) findCustomStore() func() (store.Store, error) {
	if system := p.persistSystem(); system != nil && p.data.URL == "" && (p.data.Dir == "" || p.data.Dir == defaultDataDir) {
		return system.Open
	}
	return nil
}

// openStoreToRestore opens the target of a restore. If replace is set, it moves a damaged
// embedded store's files aside.
func (p *serverConfig) openStoreToRestore(replace bool) (store.Store, error) {
	if open := p.findCustomStore(); open != nil {
		return open()
	}
	db, err := p.openConfiguredStore()
	if replace && errors.Is(err, pebblestore.ErrDamaged) {
		p.log.Warn("moving the damaged store's files to a subdirectory", "dir", p.storeDir())
		return pebblestore.Replace(p.storeDir(), p.log)
	}
	return db, err
}

// readStore opens the store for reading, whether or not a server has it open.
func (p *serverConfig) readStore() (store.Reader, error) {
	if open := p.findCustomStore(); open != nil {
		return open()
	}
	switch {
	case p.data.URL != "":
		return pgstore.Read(p.data.URL, p.storeName)
	case p.data.Dir == "":
		return nil, errNoData
	}
	db, err := pebblestore.Read(p.storeDir(), p.log)
	if errors.Is(err, store.ErrInUse) {
		return p.readThroughServer()
	}
	return db, err
}
