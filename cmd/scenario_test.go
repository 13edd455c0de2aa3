package cmd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

func TestScenario_MissedThresholdFailsButWritesReports(t *testing.T) {
	soak, err := filepath.Abs("../examples/scenarios/soak.toml")
	expect.NoError(t, err)
	run := "bot run " + soak + " --bots 20 --warmup 0s --duration 2s --max latency_p99_ms=1e6 --max resume_p99_ms=1e6 --url " + throngtest.Serve(t, plaza.Game()).URL
	good, bad, page := filepath.Join(t.TempDir(), "good.json"), filepath.Join(t.TempDir(), "bad.json"), filepath.Join(t.TempDir(), "page.html")

	expect.Contains(t, runCommand(t, run+" --min frames_per_client_s=0 --report "+good), "20 connected, 0 dropped", "resumed     10,")
	text, err := newCommand(t, run+" --min frames_per_client_s=99 --report "+bad).CombinedOutput()
	expect.Error(t, err, "exit status 1")
	expect.Contains(t, string(text), "FAILED      frames_per_client_s is")

	runCommand(t, "server bot report "+good+" "+bad+" --html "+page)
	html, err := os.ReadFile(page)
	expect.NoError(t, err)
	expect.Contains(t, string(html), "<title>good against bad", ">Passed<", ">Failed<", "storm of 50%")

	for line, want := range map[string]string{
		"bot report " + good + " --html " + good: "would overwrite",
		"bot report " + soak + " --html a.html":  "is not what --report writes",
		"bot plaza --max latency=1":              "did you mean",
		"bot plaza --min clients=many":           "must be a number",
		"server bot plaza --set world.seed=2":    "this command runs none",
	} {
		text, err := newCommand(t, line).CombinedOutput()
		expect.True(t, err != nil, "%s succeeded", line)
		expect.Contains(t, string(text), want)
	}
}
