package throng_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

func writeFile(t *testing.T, path, text string) {
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func visionCapTOML(n int) string { return fmt.Sprintf("[systems.vision]\ncap = %d\n", n) }

func TestReload_LayersFilesAndRestoresRemovedKeys(t *testing.T) {
	base, mod, system := writeTempConfig(t, visionCapTOML(100)+"radius = 300"), writeTempConfig(t, visionCapTOML(50)), &weather{Months: []string{"May"}}
	server := throngtest.NewServer(t, throng.Game("g", throng.Use("weather", system), throng.Set("systems.vision.radius=400")),
		throng.ConfigFile(base), throng.ConfigFile(mod), throng.Set("systems.weather.gusts=9"))
	rules := server.World.Resource[wire.ViewRules]()
	expect.Equal(t, rules.Cap, 50)
	expect.Equal(t, rules.Radius, int32(300))

	writeFile(t, mod, "[systems.weather]\ngusts = 1\nrain.north = 2\nmonths = []")
	writeFile(t, base, visionCapTOML(100))
	result, err := server.Reload()
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprint(result.Applied), "[systems.weather.months = [] (was ['May']) systems.weather.rain = {north = 2} (was {}) "+
		"systems.vision.radius = 400 (was 300) systems.vision.cap = 100 (was 50)]")
	expect.Equal(t, rules.Cap, 100)
	expect.Equal(t, rules.Radius, int32(400))
	expect.Equal(t, system.Gusts, uint8(9))
	expect.Equal(t, system.Rain["north"], 2)

	result, err = server.Reload()
	expect.NoError(t, err)
	expect.Equal(t, result, throng.Reloaded{})
}

func TestReload_InvalidConfigChangesNothing(t *testing.T) {
	path, system := writeTempConfig(t, ""), &weather{Name: "fair"}
	server := throngtest.NewServer(t, throng.Use("weather", system), throng.ConfigFile(path))
	for text, want := range map[string]string{
		"name = 'sleet'":                     "line 4: systems.weather.name: nobody likes it",
		"gusts = 300":                        "line 4: systems.weather.gusts: want a whole number",
		"gust = 3":                           `did you mean "systems.weather.gusts"?`,
		"name = 'hal":                        "line 4",
		"[systems.region]\nenabled = false":  `line 5: systems.region.enabled: system "vision" needs "region"`,
		"[systems.camera]\nmax_budget = 100": "is more than max_budget",
		"[log]\nlevel = 'loud'":              "line 5: log.level: want debug, info, warn or error",
	} {
		writeFile(t, path, "systems.vision.cap = 5\n[systems.weather]\nwind = 1\n"+text)
		_, err := server.Reload()
		expect.Error(t, err, want)
		expect.Equal(t, *system, weather{Name: "fair"})
		expect.Equal(t, server.World.Resource[wire.ViewRules]().Cap, 190)
	}
	expect.NoError(t, os.Remove(path))
	_, err := server.Reload("systems.weather.gusts=4")
	expect.Error(t, err, "cannot read the config", "game.toml")
	writeFile(t, path, "")
	server.Set()
	expect.Equal(t, system.Gusts, 0)
}

type dimensions struct {
	Rooms int `toml:"rooms" restart:"true"`
	Beds  int `toml:"beds"`
	Code  int `toml:"code" secret:"true" restart:"true"`
}

type inn struct{ *dimensions }

func (*inn) Setup(*ecs.World) {}

func (i *inn) Validate() error {
	if i.Beds > i.Rooms {
		return errors.New("beds: there are more than rooms")
	}
	return nil
}

func TestReload_ReportsRestartOnlySettingsAndAppliesTheRest(t *testing.T) {
	path, system := writeTempConfig(t, ""), &inn{&dimensions{Rooms: 5}}
	server := throngtest.NewServer(t, throng.Use("inn", system), throng.ConfigFile(path))
	writeFile(t, path, "world.tick_rate = 20\ndata.url = 'postgres://ada:secret@db/game'\n[systems]\npersist.enabled = false\nterrain.cell_size = 8\ninn = {rooms = 9, beds = 4, code = 1234}")
	for _, applied := range []int{1, 0} {
		result, err := server.Reload()
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint(result.NeedRestart), "[world.tick_rate = 20 (was 10) data.url = 'postgres://... (was '') "+
			"systems.terrain.cell_size = 8 (was 0) systems.inn.rooms = 9 (was 5) systems.inn.code = (secret) (was (secret)) systems.persist.enabled = false (was true)]")
		expect.Equal(t, len(result.Applied), applied)
		expect.Equal(t, *system.dimensions, dimensions{5, 4, 0})
		expect.Equal(t, server.World.Runs("persist"), true)
	}
	_, err := server.Reload("systems.inn.beds=8")
	expect.Error(t, err, "systems.inn.beds: there are more than rooms", "only a restart can apply", "systems.inn.rooms = 9")
	expect.Equal(t, *system.dimensions, dimensions{5, 4, 0})
}

func TestReload_NeverExposesPasswords(t *testing.T) {
	var log logBuffer
	path := writeTempConfig(t, "")
	server := throngtest.Serve(t, throng.Use("inn", &inn{new(dimensions)}), throng.ConfigFile(path), log.loggerOption(), throng.Set("admin.listen=127.0.0.1:0"))
	base, token, _ := strings.Cut(server.AdminURL, "#token=")
	for text, isValid := range map[string]bool{
		"data.url = 'postgres://ada:hunter2@db/game'":                       true,
		"data.url = 'postgres://db/game?password=hunter2'":                  true,
		"cluster = {role = 'world', nats = 'nats://a, nats://hunter2@b'}":   true,
		"cluster = {role = 'world', nats = 'nats://hunter2/more@b'}":        false,
		"cluster = {role = 'world', nats = 'nats://ada:12?hunter2@b:4222'}": false,
		"cluster.role = 'nats://ada:hunter2@b'":                             false,
		"cluster.timeout = 'ada:hunter2@b'":                                 false,
		"[cluster]\nnats = ada:hunter2@b":                                   false,
		"[cluster]\npassword = hunter2":                                     false,
		"[cluster]\npassword: hunter2":                                      false,
		"[data]\nurl = 'host=db password=hunter2":                           false,
		"[data]\nurl = 'host=db password=hunter2'":                          false,
		"[systems.inn]\ncode = 'hunter2'":                                   false,
		"[systems.inn]\ncode = hunter2":                                     false,
	} {
		writeFile(t, path, text)
		_, err := server.Reload()
		expect.True(t, (err == nil) == isValid, "%s gave %v", text, err)
		exposed := log.String()
		for _, page := range []string{"api/config", "api/overview", "status", "metrics"} {
			response, err := http.Get(strings.Replace(base, "//", "//admin:"+token+"@", 1) + page)
			expect.NoError(t, err)
			body, err := io.ReadAll(response.Body)
			expect.NoError(t, errors.Join(err, response.Body.Close()))
			expect.Equal(t, response.StatusCode, http.StatusOK)
			exposed += string(body)
		}
		expect.True(t, !strings.Contains(exposed, "hunter2"), "%s exposed its password:\n%s", text, exposed)
	}
}

// A logBuffer is a log that a test may read while a server writes it.
type logBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (j *logBuffer) loggerOption() throng.Option {
	return throng.Logger(slog.New(slog.NewTextHandler(j, nil)))
}

func (j *logBuffer) Write(line []byte) (int, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.text.Write(line)
}

func (j *logBuffer) String() string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.text.String()
}

func (j *logBuffer) waitForText(t *testing.T, part string) {
	t.Helper()
	expect.WaitUntil(t, "the log has "+part, func() bool { return strings.Contains(j.String(), part) })
}

func TestWatcher_DetectsEveryKindOfSave(t *testing.T) {
	t.Parallel()
	directory, log := filepath.Join(t.TempDir(), "mods"), new(logBuffer)
	path, tempPath := filepath.Join(directory, "game.toml"), filepath.Join(directory, "game.toml~")
	expect.NoError(t, os.Mkdir(directory, 0o700))
	writeFile(t, path, visionCapTOML(0))
	throngtest.Serve(t, throng.ConfigFile(path), log.loggerOption())
	linkTarget := filepath.Join(t.TempDir(), "real.toml")
	for i, save := range []func(text string){
		func(text string) { writeFile(t, path, text) },
		func(text string) { writeFile(t, tempPath, text); expect.NoError(t, os.Rename(tempPath, path)) },
		func(text string) { expect.NoError(t, os.Rename(path, tempPath)); writeFile(t, path, text) },
		func(text string) {
			writeFile(t, path, "")
			log.waitForText(t, "as if a save were under way")
			writeFile(t, path, text)
		},
		func(text string) {
			writeFile(t, path, "[systems")
			log.waitForText(t, "game.toml, line 1")
			writeFile(t, path, text)
		},
		func(text string) {
			before := strings.Count(log.String(), "cannot read the config")
			expect.NoError(t, os.RemoveAll(directory))
			expect.WaitUntil(t, "the missing file is logged", func() bool { return strings.Count(log.String(), "cannot read the config") > before })
			expect.NoError(t, os.Mkdir(directory, 0o700))
			writeFile(t, path, text)
		},
		func(text string) {
			writeFile(t, linkTarget, text)
			expect.NoError(t, errors.Join(os.Symlink(linkTarget, tempPath), os.Rename(tempPath, path)))
		},
		func(text string) { writeFile(t, linkTarget, text) },
	} {
		save(visionCapTOML(i + 1))
		log.waitForText(t, fmt.Sprintf("key=systems.vision.cap from=%d to=%d\n", i, i+1))
	}
	expect.True(t, !strings.Contains(log.String(), "to=190"), "the default came back:\n%s", log)
}

func TestWatcher_DetectsSaveDuringWorldLoad(t *testing.T) {
	path, log := writeTempConfig(t, visionCapTOML(1)), new(logBuffer)
	throngtest.Serve(t, throng.ConfigFile(path), log.loggerOption(), throng.Use("slow", ecs.SetupFunc(func(*ecs.World) { writeFile(t, path, visionCapTOML(2)) })))
	log.waitForText(t, "from=1 to=2")
}

func TestStatus_LateTickNamesTheSystemOfATimerOrHook(t *testing.T) {
	t.Parallel()
	for where, setup := range map[string]func(w *ecs.World, delay func()){
		"timer": func(w *ecs.World, delay func()) { w.Every(time.Second/10, delay) },
		"hook":  func(w *ecs.World, delay func()) { w.OnAdd(func(ecs.Ref, *dimensions) { delay() }) },
	} {
		log := new(logBuffer)
		live := throngtest.Serve(t, log.loggerOption(), throng.Set("world.tick_rate=50"),
			throng.Use("spawner", ecs.UpdateFunc(func(w *ecs.World) { w.Destroy(w.Spawn(new(dimensions))) })),
			throng.Use(where, ecs.SetupFunc(func(w *ecs.World) { setup(w, func() { time.Sleep(25 * time.Millisecond) }) })))
		log.waitForText(t, "budget_ms=20 system="+where)
		expect.WaitUntil(t, "the status names it", func() bool { return strings.Contains(live.Status().String(), "late, last by "+where) })
		live.Stop()
	}
}
