package net_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/systems/viewcommit"
	"github.com/throng-go/throng/throngtest"
)

var (
	discardLogs   = throng.Logger(slog.New(slog.DiscardHandler))
	appendDurably = ecs.NewCommand[textPayload]("engrave", ecs.PerSecond(1000), ecs.Durable)
)

func newMemoryServer(t *testing.T, options ...throng.Option) *throngtest.Server {
	return throngtest.NewServer(t, append([]throng.Option{throng.Use("banners", ecs.SetupFunc(setUpBannerGame)), discardLogs}, options...)...)
}

func getOwnBanner(c *throngtest.Client) any { return c.Self().Get("Army", "banner") }

func TestResume_SessionOutlivesItsOldSocket(t *testing.T) {
	server := startServer(t, throng.Set("login.resume_grace=0s"))
	old := mustDialRaw(t, server.URL)
	old.send(helloFrame)
	welcome, err := wire.DecodeWelcome(old.readFrame(ws.OpBinary))
	expect.NoError(t, err)
	resumed := dial(t, server.URL, client.Options{Token: welcome.You.Token})
	expect.Equal(t, resumed.Welcome.You.Ref, welcome.You.Ref)
	old.mustBeClosed(wire.CloseReplaced, "somewhere else")
	expect.NoError(t, old.Close())
	for _, text := range []string{"still", "very", "much", "here"} {
		mustRunCommand(t, resumed, text)
	}
}

func TestResume_OnlyANormalCloseSkipsTheGracePeriod(t *testing.T) {
	server := startServer(t, throng.Set("login.resume_grace=1h"))
	watcher, dropped, reloaded := dial(t, server.URL, client.Options{}), dial(t, server.URL, client.Options{}), mustDialRaw(t, server.URL)
	reloaded.send(helloFrame)
	readUntil(t, watcher, func() bool { return len(watcher.Entities) == 3 })
	dropped.Drop()
	reloaded.send(encodeFrame(ws.OpClose, true, ws.NewCloseFrameBody(ws.StatusGoingAway, "")))
	expect.WaitUntil(t, "both have gone", func() bool { return server.Status().Players == 1 })
	expect.Equal(t, server.Status().Entities, 3)

	reconnected := dial(t, server.URL, client.Options{Token: dropped.Welcome.You.Token})
	expect.Equal(t, reconnected.Welcome.You.Ref, dropped.Welcome.You.Ref)
	reconnected.Close()
	readUntil(t, watcher, func() bool { return len(watcher.Entities) == 2 })
}

func TestResume_AvatarStaysForTheGracePeriod(t *testing.T) {
	s := newMemoryServer(t, throng.Set("login.resume_grace=2s"))
	ada, bob := s.Join("Ada"), s.Join("Bob")
	player := s.Get[components.Player](ada.Ref())
	expect.NoError(t, ada.Do(viewcommit.ViewSize, viewcommit.ViewSizeRequest{Size: 1}))
	ada.Drop()
	s.Run(1900 * time.Millisecond)
	expect.Equal(t, bob.Sees(ada.Ref()), true)
	expect.Equal(t, player.Away, true)

	reconnected := s.Rejoin(ada)
	s.Run(5 * time.Second)
	expect.Equal(t, reconnected.Ref(), ada.Ref())
	expect.Equal(t, getOwnBanner(reconnected), "Ada")
	expect.Equal(t, reconnected.Sees(bob.Ref()), true)
	expect.Equal(t, player.Away, false)
	reconnected.Drop()
	s.Run(2200 * time.Millisecond)
	expect.Equal(t, bob.Sees(ada.Ref()), false)
	expect.Equal(t, s.World.Alive(ada.Ref()), false)
}

func TestLogin_SecretFileAcceptsAccountsAndDisablesGuests(t *testing.T) {
	secret, path := strings.Repeat("secret", 6), filepath.Join(t.TempDir(), "secret")
	expect.NoError(t, os.WriteFile(path, []byte(secret+"\n"), 0o600))
	s := newMemoryServer(t, throng.Set("login.secret_file="+path))
	expect.Equal(t, s.Join("ada").Closed.Code, wire.CloseBadToken)
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}).SignedString([]byte(secret))
	expect.NoError(t, err)
	ada := s.Login(client.Options{Token: token})
	expect.Equal(t, s.Get[components.Player](ada.Ref()).Account, "ada")
	expect.Equal(t, s.Rejoin(ada).Ref(), ada.Ref())
	expect.Equal(t, s.World.Len(), 1)
}

// A manualStore completes a load or commit only when the test calls its callback.
type manualStore struct {
	world    *ecs.World
	loads    []func(ecs.Ref, error)
	commits  []func()
	unloaded []ecs.Ref
	failure  atomic.Pointer[error]
}

func (*manualStore) FindDeleted(_ []ecs.Ref, done func([]ecs.Ref)) { done(nil) }

func (s *manualStore) Setup(w *ecs.World) {
	s.world = w
	w.Resource[components.Saves]().Use(s)
	appendDurably.Handle(w, func(from ecs.Ref, n textPayload) error {
		army, _ := w.Get[fixture.Army](from)
		army.SetBanner(army.Banner() + n.Text)
		return nil
	})
}

func (s *manualStore) LoadPlayer(_ string, done func(ecs.Ref, error)) {
	s.loads = append(s.loads, done)
}
func (*manualStore) BindPlayer(string, bool, ecs.Ref)       {}
func (s *manualStore) Commit(done func())                   { s.commits = append(s.commits, done) }
func (*manualStore) Secret(string) ([]byte, error)          { return components.NewSecret(), nil }
func (*manualStore) Lend(ecs.Ref)                           {}
func (*manualStore) UpdateCheckpoint(ecs.Ref, []attr.Value) {}
func (*manualStore) CompleteTransfer(ecs.Ref)               {}
func (*manualStore) DeleteCheckpoint(ecs.Ref)               {}
func (*manualStore) Close() error                           { return nil }
func (*manualStore) Once(_ string, do func())               { do() }

func (s *manualStore) UnloadPlayer(avatar ecs.Ref) { s.unloaded = append(s.unloaded, avatar) }

func (s *manualStore) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// finishLoad completes the only pending load, in the next tick.
func (s *manualStore) finishLoad(t *testing.T, server *throngtest.Server) (avatar ecs.Ref) {
	t.Helper()
	expect.Equal(t, len(s.loads), 1)
	done := s.loads[0]
	s.loads, s.unloaded = nil, nil
	s.world.After(0, func() {
		avatar = s.world.Spawn(new(fixture.Army))
		done(avatar, nil)
	})
	server.Step()
	return avatar
}

// newServerWithManualStore also returns the login options of a player who has logged out.
func newServerWithManualStore(t *testing.T) (*throngtest.Server, *manualStore, client.Options) {
	store := new(manualStore)
	s := newMemoryServer(t, throng.Use("store", store))
	first := s.Join("")
	first.Leave()
	s.Step()
	return s, store, client.Options{Token: first.Welcome.You.Token}
}

func TestLogin_CommandsSentDuringALoadRunInOrder(t *testing.T) {
	s, store, player := newServerWithManualStore(t)
	c := s.Connect(player)
	for _, text := range []string{"a", "b", "c"} {
		c.Send(appendDurably, textPayload{text})
		s.Step()
	}
	expect.Equal(t, c.Replica, nil)
	expect.Equal(t, store.finishLoad(t, s), c.Ref())
	expect.Equal(t, getOwnBanner(c), "abc")
}

func TestLogin_LoadCompletesTheLatestSession(t *testing.T) {
	s, store, player := newServerWithManualStore(t)
	first := s.Connect(player)
	first.Send(appendDurably, textPayload{"never"})
	s.Step()
	second, third := s.Connect(player), s.Connect(player)
	first.Drop()
	second.Leave()
	s.Step()
	expect.Equal(t, store.finishLoad(t, s), third.Ref())
	expect.Equal(t, first.Closed.Code, wire.CloseReplaced)
	expect.Equal(t, second.Closed.Code, wire.CloseReplaced)
	expect.Equal(t, getOwnBanner(third), "")
	expect.Equal(t, s.World.Len(), 1)
}

func TestLogin_LoadWithoutASessionIsUnloaded(t *testing.T) {
	for code, abort := range map[int]func(*throngtest.Server, *throngtest.Client){
		wire.CloseNormal:   func(_ *throngtest.Server, c *throngtest.Client) { c.Drop() },
		wire.CloseTryLater: func(s *throngtest.Server, _ *throngtest.Client) { s.Run(31 * time.Second) },
		wire.CloseTooFrequent: func(s *throngtest.Server, c *throngtest.Client) {
			for range 70 {
				c.Send(paint, textPayload{strings.Repeat("x", 1000)})
				s.Step()
			}
		},
	} {
		s, store, player := newServerWithManualStore(t)
		c := s.Connect(player)
		abort(s, c)
		s.Step()
		expect.Equal(t, c.Closed.Code, code)
		avatar := store.finishLoad(t, s)
		expect.Equal(t, store.unloaded, []ecs.Ref{avatar})
		expect.Equal(t, s.World.Len(), 0)
	}
}

func TestLogin_FailedLoadCreatesNoPlayer(t *testing.T) {
	s, store, player := newServerWithManualStore(t)
	c := s.Connect(player)
	s.Step()
	store.loads[0](0, errors.New("damaged"))
	expect.Equal(t, c.Closed.Code, wire.CloseTryLater)
	expect.Equal(t, s.World.Len(), 0)
	store.loads, c = nil, s.Connect(player)
	s.Step()
	expect.Equal(t, store.finishLoad(t, s), c.Ref())
}

func TestReplies_DurableWaitsForCommitAndKeepsOrder(t *testing.T) {
	s, store, _ := newServerWithManualStore(t)
	c := s.Join("")
	ids := []uint32{c.Send(paint, textPayload{"a"}), c.Send(appendDurably, textPayload{"b"}), c.Request("nothing", nil), c.Send(appendDurably, textPayload{"c"})}
	getRepliedIDs := func() (order []uint32) {
		s.Run(time.Second)
		for _, frame := range c.Frames {
			for _, reply := range frame.Replies {
				order = append(order, reply.ID)
			}
		}
		return order
	}
	expect.Equal(t, getRepliedIDs(), ids[:1])
	store.commits[0]()
	expect.Equal(t, getRepliedIDs(), ids[:3])
	store.commits[1]()
	expect.Equal(t, getRepliedIDs(), ids)

	store.failure.Store(new(errors.New("the disk is full")))
	expect.Error(t, c.Do(appendDurably, textPayload{"d"}), "cannot save just now")
	expect.Equal(t, getOwnBanner(c), "abc")
	expect.NoError(t, c.Do(paint, textPayload{"goes on"}))
	expect.Equal(t, s.Join("").Closed.Code, wire.CloseTryLater)
	expect.Equal(t, s.Rejoin(c).Ref(), c.Ref())
}

func TestHealth_ReflectsStoreErrors(t *testing.T) {
	store := new(manualStore)
	url := strings.NewReplacer("ws:", "http:", "/ws", "/healthz").Replace(startServer(t, throng.Use("store", store)).URL)
	getHealth := func() (int, string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		expect.NoError(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(body)
	}
	store.failure.Store(new(errors.New("the disk is full")))
	status, body := getHealth()
	expect.Equal(t, status, 503)
	expect.Equal(t, body, "the server cannot save: its log says why\n")
	store.failure.Store(nil)
	status, body = getHealth()
	expect.Equal(t, status, 200)
	expect.Equal(t, body, "ok\n")
}

func TestLogin_HooksCannotLoseStoredState(t *testing.T) {
	s := newMemoryServer(t, throngtest.Data(t), throng.Use("hooks", ecs.SetupFunc(func(w *ecs.World) {
		w.OnAdd(func(ref ecs.Ref, player *components.Player) {
			if player.Name == "kicked" {
				components.Kick(w, ref, "come back tomorrow")
			}
		})
		w.OnAdd(func(ref ecs.Ref, _ *components.Position) { // this runs as the player is loaded
			if army, ok := w.Get[fixture.Army](ref); ok && army.Banner() == "earned" {
				expect.Equal(t, errors.Is(w.Add(ref, new(fixture.Army)), ecs.ErrKept), true)
			}
		})
		w.OnRemove(func(_ ecs.Ref, player *components.Player) {
			if player.Name == "panics on removal" {
				panic("a bug in the game")
			}
		})
	})))
	ada := s.Join("Ada")
	expect.NoError(t, ada.Do(paint, textPayload{"earned"}))
	ada.Leave()
	for name, want := range map[string]string{"banned": "turned you away", "panics": "failed to log you in", "kicked": "come back tomorrow", "panics on removal": "goodbye"} {
		s.Step()
		c := s.Login(client.Options{Token: ada.Welcome.You.Token, Name: name})
		c.Leave()
		s.Step()
		expect.Error(t, c.Closed, want)
		expect.Equal(t, s.World.Len(), 0)

		// The game's hook adds a fresh Army at every login.
		reconnected := s.Rejoin(ada)
		expect.Equal(t, reconnected.Ref(), ada.Ref())
		expect.Equal(t, getOwnBanner(reconnected), "earned")
		expect.Equal(t, s.Get[components.Player](reconnected.Ref()).New, false)
		components.Kick(s.World, reconnected.Ref(), "time is up")
		expect.Error(t, reconnected.Closed, "time is up", "4005")
	}
	expect.Equal(t, s.World.Engine().Panics(), 2)

	s.World.Destroy(s.Rejoin(ada).Ref())
	s.Step()
	expect.True(t, s.Rejoin(ada).Ref() != ada.Ref(), "a destroyed avatar came back")
}

func TestLogin_BurstIsSpreadOverTicks(t *testing.T) {
	server := startServer(t, throng.Set("login.per_second=100"))
	var clients [20]*rawClient
	for i := range clients {
		clients[i] = mustDialRaw(t, server.URL)
	}
	for _, r := range clients {
		r.send(helloFrame)
	}
	ticks := map[int64]bool{}
	for _, r := range clients {
		welcome, err := wire.DecodeWelcome(r.readFrame(ws.OpBinary))
		expect.NoError(t, err)
		ticks[welcome.You.Tick] = true
	}
	expect.Equal(t, len(ticks), len(clients))
}
