package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/scenario"
)

var workloads = []bot.Workload{plaza.Strollers, plaza.Steerers}

const examples = "../../../examples/scenarios/"

func load(t *testing.T, path string) bot.Options {
	t.Helper()
	options, err := scenario.Load(path, workloads)
	expect.NoError(t, err)
	options.Workload.Cast = nil // functions are never equal
	return options
}

func TestLoad_ReadsEveryFieldOfTheSoakExample(t *testing.T) {
	expect.Equal(t, load(t, examples+"soak.toml"), bot.Options{
		Workload: bot.Workload{Name: "20-minute soak", Doc: "95% plaza, 5% steer"},
		Bots:     6000, Checkers: 200, Seed: 1, RampUp: 30 * time.Second, Warmup: 15 * time.Second, Duration: 20 * time.Minute,
		Churn: 5, Slow: bot.SlowReaders{Percent: 1, BytesPerSecond: 1500},
		Storms: []bot.Storm{{At: 10 * time.Minute, Away: 3 * time.Second, Percent: 50}},
		Thresholds: []bot.Threshold{
			bot.AtLeast("frames_per_client_s", 9), bot.AtMost("latency_p99_ms", 400), bot.AtMost("resume_p99_ms", 10000),
		},
	})
}

func TestLoad_AcceptsWindowsEncodings(t *testing.T) {
	clean, err := os.ReadFile(examples + "rush.toml")
	expect.NoError(t, err)
	crlf := strings.ReplaceAll(strings.ReplaceAll(string(clean), "\r", ""), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	expect.NoError(t, err)
	path := filepath.Join(t.TempDir(), "rush.toml")
	for _, text := range []string{crlf, "\ufeff" + crlf, wide} {
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		expect.Equal(t, load(t, path), load(t, examples+"rush.toml"))
	}
	expect.NoError(t, os.WriteFile(path, append(clean, strings.Repeat("#", scenario.MaxFileBytes)...), 0o600))
	_, err = scenario.Load(path, workloads)
	expect.Error(t, err, "at most 64 KB")
}

func TestScale_KeepsProportions(t *testing.T) {
	options := load(t, examples+"rush.toml")
	scenario.Resize(&options, 10)
	scenario.ScaleDuration(&options, 10*time.Second)
	expect.Equal(t, options.Ramps, []bot.Ramp{{At: time.Second, Over: 2 * time.Second, Bots: 30}, {At: 7 * time.Second, Over: 2 * time.Second, Bots: 5}})
	expect.Equal(t, options.Storms, []bot.Storm{{At: 5 * time.Second, Away: 167 * time.Millisecond, Percent: 100}})
}

const minimal = "bots = 10\nduration = '1m'\n[mix]\nplaza = 1\n"

var invalidFiles = map[string]string{
	"":                              "needs bots = 100",
	"bots = 1.5":                    "line 1: want a whole number",
	"name = 3":                      "line 1: want a string in quotes",
	"\nduration = 20":               `want a duration such as "90s" or "1h30m", not "20"`,
	"duration = '20 minutes'":       `line 1: want a duration such as "90s"`,
	"duration = 20m":                "line 1: ",
	"mix = 'plaza'":                 "line 1: want a table under a [heading]",
	"churn = 5":                     "line 1: want a table under a [heading]",
	"warm_up = '1s'":                `line 1: unknown key "warm_up"; did you mean "warmup"?`,
	"ramp_up = '-1s'\n" + minimal:   "ramp_up must be from 0s",
	minimal + "stear = 1":           `there is no workload "stear"; did you mean "steer"?`,
	minimal + "steer = -1":          "the weight of steer must be",
	minimal + "steer = nan":         "the weight of steer must be",
	minimal + "steer = '5%'":        "line 5: want a number",
	minimal + "[churn]\nseed = 2":   "seed goes above the first heading",
	minimal + "[[storms]]":          `did you mean "storm"?`,
	minimal + "[[storm]]\nat='1s'":  "storm 1: percent must be",
	minimal + "[[ramp]]\nat = '1s'": "ramp 1: bots must be",
	minimal + "[churn]\npercent_per_minute = inf":                      "churn.percent_per_minute must be",
	minimal + "[slow_readers]\npercent = 5\nbytes_per_second = 0":      "bytes_per_second must be from 10",
	minimal + "[[storm]]\nat = '59s'\naway = '2s'\npercent = 5":        "storm 1: at (59s) and away (2s) must fit within the duration (1m0s)",
	minimal + "[[ramp]]\nover='9s'\nbots=1\n[[ramp]]\nat='8s'\nbots=2": "ramp 2: at (8s) is before the end of ramp 1 (9s)",
	minimal + "[thresholds]\nlatency_p99_ms = 250":                     "line 6: want bounds such as { max = 250 }",
	minimal + "[thresholds]\nlatency_p99_ms = {}":                      "a bound, such as",
	minimal + "[thresholds]\nlatency_p99_ms = { most = 1 }":            "a threshold has min or max",
	minimal + "[thresholds]\nlatency_p99_ms = { max = nan }":           "a finite number",
	minimal + "[thresholds]\nlatency_p95_ms = { max = 1 }":             `did you mean "latency_p99_ms"?`,
	minimal + "[thresholds]\nclients = { min = 2, max = 1 }":           "min is above its max",
}

func TestParse_ErrorsNameTheMistake(t *testing.T) {
	for text, want := range invalidFiles {
		if _, err := scenario.Parse("a.toml", []byte(text), workloads); err == nil || !strings.HasPrefix(err.Error(), "a.toml") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

// FuzzParse checks that every accepted scenario can create its bots, and stays valid when
// scaled down.
func FuzzParse(f *testing.F) {
	for text := range invalidFiles {
		f.Add(text)
	}
	f.Add(minimal + "steer = 0.5\n[[ramp]]\nover='9s'\nbots=1\n[[storm]]\nat='8s'\npercent=2")
	f.Fuzz(func(t *testing.T, text string) {
		options, err := scenario.Parse("a.toml", []byte(text), workloads)
		if err != nil {
			expect.True(t, len(err.Error()) < 10_000 && !strings.Contains(err.Error(), "scenario.file"), "the error is %v", err)
			return
		}
		bot.NewCrowd(options.Workload, 7, options.Seed)
		scenario.ScaleDuration(&options, time.Second)
		expect.NoError(t, options.Validate())
	})
}
