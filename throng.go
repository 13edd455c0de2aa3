// Package throng is a framework for authoritative game servers with very large
// crowds. Each tick it works out who sees what, in how much detail, and sends
// only that.
//
// A game is a list of systems, and its main function is one call:
//
//		func main() { throng.Main(throng.Use("healing", &Healing{Amount: 25})) }
//
//	  - Add or replace a system: [Use]. Write one with package ecs.
//	  - Put several games in one program: [Game].
//	  - Run further worlds beside the main one: [Instance].
//	  - Give a game bots: [Bots], [BotMain].
//	  - Give a game its own browser page: [Page].
//	  - Add a command to the program: [Command].
//	  - Run a server inside another program: [NewServer].
//	  - Test a game without sockets: package throngtest.
package throng

import (
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/suggest"
	"github.com/throng-go/throng/internal/viewer"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/ledger"
)

// An Option configures a server.
type Option func(*optionSet)

// An optionSet is the accumulated result of applying options.
type optionSet struct {
	name         string // the game's name, if these are a Game's options
	games        []game
	selectedGame string
	systems      ecs.Schedule
	kinds        []instanceKind
	workloads    []bot.Workload
	economy      *ledger.Economy
	commands     []*cobra.Command
	settings     []func(*config.Config) error
	pages        []viewer.Directory
	dataDir      string
	repeatable   bool
	log          *slog.Logger
}

type game struct {
	name    string
	options []Option
}

// Use adds a system. With no rules it runs after commands and before movement, in the order of
// the Use options. If name is that of a built-in system, or of one of a Game's, it replaces that
// system. The system must not be in use elsewhere.
func Use(name string, system ecs.System, rules ...ecs.Rule) Option {
	return func(r *optionSet) { r.systems = append(r.systems, ecs.NewEntry(name, system, rules...)) }
}

// Page serves the files in dir to browsers, overriding the built-in viewer's. A game.js there
// replaces the generic game script, and an index.html replaces the whole page. docs/web.md
// describes the API that they can use.
//
//	//go:embed page
//	var files embed.FS
//
//	throng.Page(files, "page")
func Page(files fs.FS, dir string) Option {
	return func(r *optionSet) { r.pages = slices.Insert(r.pages, 0, viewer.Directory{Files: files, Dir: dir}) }
}

// Game groups options under a name that --game selects. The first game is the default, and
// options outside any game apply to all. Each game's world is stored under its name.
func Game(name string, options ...Option) Option {
	return func(r *optionSet) { r.games = append(r.games, game{name, options}) }
}

// Play selects a Game, as --game does.
func Play(name string) Option { return func(r *optionSet) { r.selectedGame = name } }

// Bots adds workloads for the bot and bench commands. A game's first is the one
// that --bots runs.
func Bots(workloads ...bot.Workload) Option {
	return func(r *optionSet) { r.workloads = append(r.workloads, workloads...) }
}

// Ledger adds the ledger command to the bot program. It trades a game's coins, and checks that a
// crash neither loses nor duplicates any.
func Ledger(economy ledger.Economy) Option { return func(r *optionSet) { r.economy = &economy } }

// Command adds a custom subcommand to those of [Main]. It accepts none of the flags that
// configure a server, and belongs outside any [Game].
func Command(command *cobra.Command) Option {
	return func(r *optionSet) { r.commands = append(r.commands, command) }
}

// Set changes settings, each given as key=value. In a game's options that makes
// them its defaults, which the config file and the command line override.
func Set(assignments ...string) Option {
	return func(r *optionSet) {
		for _, assignment := range assignments {
			r.settings = append(r.settings, func(c *config.Config) error { return c.Set(assignment) })
		}
	}
}

// ConfigFile reads settings from a TOML file, on top of those before it. A server
// that is serving reads it again whenever it is saved.
func ConfigFile(path string) Option {
	return func(r *optionSet) {
		r.settings = append(r.settings, func(c *config.Config) error { return c.Load(path) })
	}
}

// Logger replaces the logger that the [log] section describes.
func Logger(log *slog.Logger) Option { return func(r *optionSet) { r.log = log } }

func collectOptions(options []Option) *optionSet {
	r := new(optionSet)
	for _, option := range options {
		option(r)
	}
	return r
}

// selectGame returns the options of the selected game (inner), and those outside any game
// (outer).
func selectGame(options []Option) (inner, outer *optionSet, err error) {
	outer = collectOptions(options)
	if outer.selectedGame == "" && len(outer.games) == 0 {
		return new(optionSet), outer, nil
	}
	var names []string
	for _, g := range outer.games {
		if outer.selectedGame == "" || g.name == outer.selectedGame {
			inner = collectOptions(g.options)
			inner.name = g.name
			return inner, outer, nil
		}
		names = append(names, g.name)
	}
	return nil, nil, fmt.Errorf("there is no game %q%s", outer.selectedGame, suggest.Hint(outer.selectedGame, names))
}
