package cmd_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func TestHelp_EveryCommandHasValidExamples(t *testing.T) {
	var visit func(path string)
	visit = func(path string) {
		help := runCommand(t, path+" --help")
		examples := regexp.MustCompile(`(?s)\nExamples:\n(.*?)\n\n`).FindStringSubmatch(help)
		expect.True(t, examples != nil, "%s --help has no examples", path)
		expect.Contains(t, examples[1], path+" ")
		for line := range strings.Lines(examples[1]) {
			call, _, _ := strings.Cut(strings.TrimSpace(line), "#")
			if program, _, _ := strings.Cut(path, " "); strings.HasPrefix(call, program+" ") {
				runCommand(t, call+" --help") // which still parses the flags
			}
		}
		children := regexp.MustCompile(`(?s)Available Commands:.*?\n\n`).FindString(help)
		for _, child := range regexp.MustCompile(`(?m)^  (\w+) `).FindAllStringSubmatch(children, -1) {
			if child[1] != "help" {
				visit(path + " " + child[1])
			}
		}
	}
	visit("server")
	visit("bot")
}

func TestCommandLine_PrintsVersionAndCompletionScript(t *testing.T) {
	for _, program := range []string{"server", "bot"} {
		expect.Contains(t, runCommand(t, program+" --version"), program+" version ", "(go1.")
		expect.Contains(t, runCommand(t, program+" completion bash"), "__start_"+program)
	}
}

func TestCompletion_OffersExistingNames(t *testing.T) {
	const files, directories, keys = ":0\n", ":16\n", ":6\n"
	for line, want := range map[string]string{
		"server --game p":                        "plaza\nsiege\n:4\n",
		"server bench s":                         "steer\t",
		"server bot s":                           "siege\t",
		"bot p":                                  "plaza\t",
		"server --set systems.vision.c":          "systems.vision.cap=\t",
		"server check --set systems.wal":         "systems.walking.speed=\t",
		"server --game siege --set systems.comb": "systems.combat.enabled=",
		"server bench siege --set systems.comb":  "systems.combat.enabled=",
		"server --set world.w":                   keys,
		"bot run a.toml --max l":                 "latency_p99_ms=\n",
		"bot run a":                              files,
		"bot report a.json b":                    files,
		"server --config a":                      files,
		"server --data a":                        directories,
		"server new a":                           directories,
		"bot plaza --bots 1":                     ":4\n",
	} {
		program, rest, _ := strings.Cut(line, " ")
		expect.Contains(t, runCommand(t, program+" __complete "+rest), want)
	}
}
