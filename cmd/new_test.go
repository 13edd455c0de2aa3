package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestNew_GameAcceptsTheGuideFeature(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Tiny_Realm")
	runCommand(t, "server new "+dir)
	goIn := func(args ...string) string {
		c := exec.CommandContext(t.Context(), "go", args...)
		c.Dir = dir
		text, err := c.CombinedOutput()
		expect.True(t, err == nil, "go %v: %s", args, text)
		return string(text)
	}

	guide, err := os.ReadFile("../docs/systems.md")
	expect.NoError(t, err)
	feature := regexp.MustCompile("(?s)## A feature.*?```go\r?\n(.*?)```").FindSubmatch(guide)[1]
	before, err := os.ReadFile(filepath.Join(dir, "main.go"))
	expect.NoError(t, err)
	after := strings.Replace(string(before), "throng.Bots(", "throng.Use(\"healing\", &Healing{Amount: 25}),\nthrong.Bots(", 1) + string(feature)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(after), 0o600))

	goIn("generate")
	goIn("build", "-o", filepath.Join(binaries, "realm"))
	expect.Contains(t, runCommand(t, "realm check --game tiny-realm"), "[systems.healing]", "amount = 25")
	expect.Contains(t, runCommand(t, "realm bot --help"), "realm bot wander --bots")
	expectReportFields(t, runCommand(t, "realm bench wander --clients 20 --ticks 100 --verify --json"), "digest")
}

func TestNew_OverwritesNothingAndCleansUpOnFailure(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "main.go")
	expect.NoError(t, os.WriteFile(mine, []byte("mine"), 0o600))
	for args, want := range map[string]string{
		dir:                          "is not empty",
		mine:                         "not a directory",
		dir + "/a --throng " + dir:   "there is no clone of Throng",
		dir + "/a --module no//such": "go mod init failed",
	} {
		text, err := newCommand(t, "server new "+args).CombinedOutput()
		expect.True(t, err != nil, "new %s succeeded", args)
		expect.Contains(t, string(text), want)
	}
	left, err := os.ReadDir(dir)
	expect.NoError(t, err)
	text, err := os.ReadFile(mine)
	expect.NoError(t, err)
	expect.Equal(t, len(left), 1)
	expect.Equal(t, string(text), "mine")
}
