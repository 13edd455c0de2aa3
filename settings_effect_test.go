package throng_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

type spawner struct {
	Period int `toml:"period"`
	Amount int `toml:"amount" restart:"false"`
	Seats  int `toml:"seats" restart:"true"`
	Tables int `toml:"tables"`
}

func (*spawner) Setup(*ecs.World) {}

func (s *spawner) IgnoredSettings(*ecs.World) map[string]string {
	reasons := map[string]string{}
	for name, value := range map[string]int{"seats": s.Seats, "tables": s.Tables} {
		if value != 0 {
			reasons[name] = "this world has none"
		}
	}
	return reasons
}

type reconfiguredSpawner struct{ spawner }

func (*reconfiguredSpawner) Reconfigure(*ecs.World) {}

func TestReload_ClaimsOnlyEffectsThatAreCertain(t *testing.T) {
	log := new(logBuffer)
	server := throngtest.NewServer(t, log.loggerOption(), throng.Use("plain", new(spawner)), throng.Use("aware", new(reconfiguredSpawner)),
		throng.Use("off", new(reconfiguredSpawner)), throng.Set("systems.off.enabled=false"))
	for key, isCertain := range map[string]bool{
		"systems.plain.period": false,
		"systems.plain.amount": true,
		"systems.aware.period": true,
		"systems.off.period":   false,
		"systems.vision.cap":   true,
	} {
		result, err := server.Reload(key + "=5")
		expect.NoError(t, err)
		expect.Equal(t, len(result.Applied), 1)
		expect.Equal(t, len(result.Unconfirmed) == 0, isCertain)
		expect.Equal(t, strings.Contains(log.String(), `msg="setting changed" key=`+key), isCertain)
		expect.Equal(t, strings.Contains(log.String(), `msg="setting may have no effect" key=`+key), !isCertain)
	}
}

func TestReload_ReportsAnEditThatIsOverridden(t *testing.T) {
	base, mod, log := writeTempConfig(t, visionCapTOML(190)), writeTempConfig(t, "systems.vision.radius = 300"), new(logBuffer)
	server := throngtest.NewServer(t, log.loggerOption(), throng.ConfigFile(base), throng.ConfigFile(mod), throng.Set("systems.vision.cap=110"))
	expect.True(t, !strings.Contains(log.String(), "no effect"), "a default value in a file is reported:\n%s", log)

	writeFile(t, base, visionCapTOML(50)+"radius = 200")
	result, err := server.Reload()
	expect.NoError(t, err)
	expect.Equal(t, result.Ignored, []throng.SettingNote{
		{Key: "systems.vision.radius", Reason: fmt.Sprintf("its value in %s, line 3 is overridden by %s, line 1", base, mod)},
		{Key: "systems.vision.cap", Reason: fmt.Sprintf("its value in %s, line 2 is overridden by --set", base)},
	})
	server.Set()
	expect.Equal(t, strings.Count(log.String(), `msg="setting has no effect" key=systems.vision.cap`), 2)

	log = new(logBuffer)
	throngtest.NewServer(t, log.loggerOption(), throng.ConfigFile(base), throng.Set("systems.vision.cap=110"))
	expect.Contains(t, log.String(), `msg="setting has no effect" key=systems.vision.cap`)
}

func TestReload_ReportsSettingsThatASystemIgnores(t *testing.T) {
	system, log := new(spawner), new(logBuffer)
	server := throngtest.NewServer(t, log.loggerOption(), throng.Use("inn", system))
	result, err := server.Reload("systems.inn.seats=5", "systems.inn.tables=2")
	expect.NoError(t, err)
	expect.Equal(t, len(result.Applied)+len(result.NeedRestart), 0)
	expect.Equal(t, fmt.Sprint(result.Ignored), "[{systems.inn.seats this world has none} {systems.inn.tables this world has none}]")
	expect.Equal(t, system.Seats, 0)

	log = new(logBuffer)
	throngtest.NewServer(t, log.loggerOption(), throng.Use("inn", &spawner{Seats: 5}))
	expect.Contains(t, log.String(), `msg="setting has no effect" key=systems.inn.seats reason="this world has none"`)
}

func TestReload_FollowsASwappedDirectoryLink(t *testing.T) {
	t.Parallel()
	root, log := t.TempDir(), new(logBuffer)
	current := filepath.Join(root, "current")
	deploy := func(release int) (path string) {
		directory := filepath.Join(root, fmt.Sprint("release", release))
		path = filepath.Join(directory, "config", "game.toml")
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		writeFile(t, path, visionCapTOML(release))
		expect.NoError(t, errors.Join(os.Symlink(directory, current+".new"), os.Rename(current+".new", current)))
		return path
	}
	deploy(1)
	throngtest.Serve(t, throng.ConfigFile(filepath.Join(current, "config", "game.toml")), log.loggerOption())
	deploy(2)
	log.waitForText(t, "from=1 to=2")
	path := deploy(3)
	log.waitForText(t, "from=2 to=3")
	writeFile(t, path, visionCapTOML(4))
	log.waitForText(t, "from=3 to=4")
}

func TestReload_InspectorGetsEachSettingsNote(t *testing.T) {
	server := throngtest.Serve(t, new(logBuffer).loggerOption(), throng.Use("inn", new(spawner)), throng.ConfigFile(writeTempConfig(t, visionCapTOML(50))),
		throng.Set("admin.listen=127.0.0.1:0", "systems.vision.cap=110"))
	_, err := server.Reload("systems.inn.period=5", "systems.inn.amount=5", "systems.inn.tables=2")
	expect.NoError(t, err)

	base, token, _ := strings.Cut(server.AdminURL, "#token=")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"api/config", nil)
	expect.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	var settings []config.Description
	expect.NoError(t, json.NewDecoder(response.Body).Decode(&settings))
	byKey := map[string]config.Description{}
	for _, setting := range settings {
		byKey[setting.Key] = setting
	}
	expect.Contains(t, byKey["systems.inn.period"].Note, "only in Setup")
	expect.Equal(t, byKey["systems.inn.period"].Confirmed, false)
	expect.Equal(t, byKey["systems.inn.amount"].Note, "")
	expect.Equal(t, byKey["systems.inn.amount"].Confirmed, true)
	expect.Equal(t, byKey["systems.inn.tables"].Note, "this world has none")
	expect.Contains(t, byKey["systems.vision.cap"].Note, "overridden by --set")
}
