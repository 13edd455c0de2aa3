package siege_test

import (
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/pebblestore"
	"github.com/throng-go/throng/throngtest"
)

var loginSecret = strings.Repeat("s", 32)

func allowAccounts(t *testing.T) throng.Option {
	path := filepath.Join(t.TempDir(), "secret")
	expect.NoError(t, os.WriteFile(path, []byte(loginSecret), 0o600))
	return throng.Set("login.secret_file="+path, "login.also_guests=true")
}

func loginAccount(t *testing.T, s *throngtest.Server, account string) *throngtest.Client {
	claims := jwt.RegisteredClaims{Subject: account, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(loginSecret))
	expect.NoError(t, err)
	return s.Login(client.Options{Token: token})
}

// testdata/unclaimed.backup is a world with peacefulSettings that was saved before seats
// had claims. Its accounts' Lord components name these armies. Ada's seat had passed to Cy.
var (
	armiesOfAdaAndCy = []ecs.Ref{52, 53, 54, 55, 56}
	armiesOfBob      = []ecs.Ref{57, 58, 59, 60, 61}
	armiesOfDi       = []ecs.Ref{136, 137} // in battlefield 1
)

func restoreFixture(t *testing.T) throng.Option {
	directory := t.TempDir()
	backup, err := os.Open("testdata/unclaimed.backup")
	expect.NoError(t, err)
	defer backup.Close()
	db, err := pebblestore.Open(filepath.Join(directory, "siege"), slog.Default())
	expect.NoError(t, err)
	_, err = persist.RestoreBackup(t.Context(), backup, db, "siege", false)
	expect.NoError(t, err)
	expect.NoError(t, db.Close())
	return throng.Set("data.dir=" + directory)
}

func TestFormat_WorldWithoutClaimsLoadsCompletely(t *testing.T) {
	s := throngtest.NewServer(t, siege.Game(), throng.Set(peacefulSettings...), restoreFixture(t))
	expect.Equal(t, len(maps.Collect(s.World.Each[siege.Army]())), 200)
	expect.Equal(t, len(maps.Collect(s.World.Each[siege.Scenery]())), 50)
	const savedWallsChecksum = 3293394426
	expect.Equal(t, crc32.ChecksumIEEE(fmt.Append(nil, listWalls(s.World))), savedWallsChecksum)
}

func TestFormat_LordsWithoutClaimsGetTheirArmiesBack(t *testing.T) {
	data, accounts := restoreFixture(t), allowAccounts(t)
	startPeacefulSiege(t, data, accounts).Stop()
	s := startPeacefulSiege(t, data, accounts)
	bots := joinBots(s, 8)
	lords := []*throngtest.Client{
		joinAsLord(t, s, siege.Enlistment{Alliance: 1}), joinAsLord(t, s, siege.Enlistment{Alliance: 2, Battlefield: 1}),
	}
	for account, want := range map[string][]ecs.Ref{"cy": armiesOfAdaAndCy, "bob": armiesOfBob, "di": armiesOfDi} {
		c := loginAccount(t, s, account)
		expect.Equal(t, listArmies(c), want)
		lords = append(lords, c)
	}
	lords = append(lords, loginAccount(t, s, "ada"))
	expect.Equal(t, expectExclusiveArmies(t, s, lords...), len(lords))
	expect.Equal(t, expectExclusiveArmies(t, s, bots...), len(bots))
}
