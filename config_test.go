package throng_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/wire"
)

type weather struct {
	Name   string         `toml:"name"`
	Wind   float32        `toml:"wind" min:"0" max:"1.5"`
	Gusts  uint8          `toml:"gusts"`
	Every  time.Duration  `toml:"every" min:"1s"`
	Months []string       `toml:"months"`
	Rain   map[string]int `toml:"rain"`
}

func (*weather) Setup(*ecs.World) {}

func (w *weather) Validate() error {
	if w.Name == "sleet" {
		return errors.New("name: nobody likes it")
	}
	return nil
}

func writeTempConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "game.toml")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newWeatherServer(options ...throng.Option) (*weather, *throng.Server, error) {
	system := &weather{Name: "fair", Gusts: 3, Months: []string{"May"}}
	server, err := throng.NewServer(append([]throng.Option{throng.Use("weather", system)}, options...)...)
	return system, server, err
}

const sample = `# café
[systems.weather]
name = "föhn"
wind = 1
every = "90s"
months = ["June", "July"]
rain.north = 2

[systems]
vision = { cap = 110 }
`

func TestConfig_FileReadsTheSameInEveryEncoding(t *testing.T) {
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return text
	}
	for _, text := range []string{sample, crlf, "\ufeff" + crlf, utf16(unicode.LittleEndian), utf16(unicode.BigEndian), strings.TrimSpace(sample)} {
		system, server, err := newWeatherServer(throng.ConfigFile(writeTempConfig(t, text)))
		expect.NoError(t, err)
		expect.Equal(t, *system, weather{"föhn", 1, 3, 90 * time.Second, []string{"June", "July"}, map[string]int{"north": 2}})
		expect.Equal(t, server.World().Resource[wire.ViewRules]().Cap, 110)
	}
}

func TestConfig_ErrorsNameTheKeyLineAndFix(t *testing.T) {
	for text, want := range map[string][]string{
		"[systems.vision]\r\n\r\nraduis = 5":      {`line 3: unknown key "systems.vision.raduis"; did you mean "systems.vision.radius"?`},
		"\n[systems.visoin]\ncap = 5":             {"line 3", `did you mean "systems.vision.cap"?`},
		"\n[wrold]":                               {"line 2", `did you mean "world"?`},
		"[world]\ncap = 5":                        {"line 2", `did you mean "systems.vision.cap"?`},
		"[world]\nWidth = 5":                      {"line 2", `did you mean "world.width"?`},
		"\n\nsystems = { lod = { enabeld = 1 } }": {"line 3", `did you mean "systems.lod.enabled"?`},
		"systems.lod = false":                     {"line 1", "is a section", `"systems.lod.enabled"`},
		"[[world]]\nwidth = 5":                    {"line 1", "world is a section"},
		"[systems.vision]\ncap = 'lots'":          {"line 2: systems.vision.cap: want a whole number from 0 up to 4096, got 'lots'"},
		"[systems.vision]\ncap = 1.5":             {"line 2: systems.vision.cap: want a whole number"},
		"[systems.vision]\nradius = -1\nx = 1":    {"line 2: systems.vision.radius", "line 3: unknown key"},
		"[systems.vision]\ncap = 600":             {"line 2: systems.vision.cap: 600 is more than hard_cap"},
		"[systems.lod]\nenabled = 'no'":           {"line 2: systems.lod.enabled: want true or false"},
		"[systems.weather]\ngusts = 300":          {"systems.weather.gusts: want a whole number that fits uint8"},
		"[systems.weather]\nwind = nan":           {"systems.weather.wind: want a finite number from 0 up to 1.5"},
		"[systems.weather]\nevery = 5":            {`systems.weather.every: want a duration such as "2s" from 1s, got 5`},
		"[systems.weather]\n\nname = 'sleet'":     {"line 3: systems.weather.name: nobody likes it"},
		"\n[systems.region]\nenabled = false":     {"line 3", `"vision" needs "region"`},
		"[admin]\nlisten = '0.0.0.0:7778'":        {"line 2: admin.listen: want a loopback address"},
		"[net]\norigins = ['example.com/play']":   {"line 2: net.origins: want a scheme and host"},
		"[net]\ntls_cert = 'a.pem'":               {"line 2", "set both"},
		"[world]\nwidth = 1\nwidth = 2":           {"line 3", "width"},
		"[world]\nwidth 5":                        {"line 2", `"width 5"`},
		"[systems.weather]\nname = 'caf\xe9'":     {"line 2", "UTF-8"},
		strings.Repeat("# padding\n", 200_000):    {"at most 256 KB"},
		strings.Repeat("a.", 100_000) + "a = 1":   {"line 1", "unknown key"},
	} {
		_, _, err := newWeatherServer(throng.ConfigFile(writeTempConfig(t, text)))
		expect.Error(t, err, append(want, "game.toml")...)
	}
}

func TestConfig_OverridesApplyInOrderWithoutQuotes(t *testing.T) {
	system, _, err := newWeatherServer(throng.ConfigFile(writeTempConfig(t, sample)), throng.Set("systems.weather.name=007", "systems.weather.every = 2m"))
	expect.NoError(t, err)
	expect.Equal(t, system.Name, "007")
	expect.Equal(t, system.Every, 2*time.Minute)
	expect.Equal(t, system.Wind, float32(1))

	for assignment, want := range map[string]string{
		"world.width":      "want key=value",
		"world.widht=5":    `--set: unknown key "world.widht"; did you mean "world.width"?`,
		"world.width=wide": "--set: world.width: want a whole number",
	} {
		_, _, err := newWeatherServer(throng.Set(assignment))
		expect.Error(t, err, want)
	}
}

func TestUse_InsertsAndReplacesSystems(t *testing.T) {
	var ran []string
	newRecorder := func(name string) ecs.System { return ecs.UpdateFunc(func(*ecs.World) { ran = append(ran, name) }) }
	server, err := throng.NewServer(
		throng.Use("late", newRecorder("late"), ecs.After("broadcast")),
		throng.Use("lod", newRecorder("our lod")),
		throng.Use("between", newRecorder("between"), ecs.After("vision"), ecs.Before("viewcommit")),
		throng.Use("rules", newRecorder("modded rules")),
		throng.Game("first", throng.Use("unplayed", newRecorder("unplayed"))),
		throng.Game("second", throng.Use("rules", newRecorder("rules")), throng.Use("more", newRecorder("more"))),
		throng.Play("second"),
	)
	expect.NoError(t, err)
	server.Step()
	expect.Equal(t, ran, []string{"modded rules", "more", "between", "our lod", "late"})
	expect.Equal(t, server.World().Resource[wire.ViewRules]().Layered, false)

	_, err = throng.NewServer(throng.Use("a.b", newRecorder("")))
	expect.Error(t, err, `"a.b" may hold only`)
	_, err = throng.NewServer(throng.Use("a", newRecorder("")), throng.Use("a", newRecorder("")))
	expect.Error(t, err, `two systems are named "a"`)
}
