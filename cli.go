package throng

import (
	"cmp"
	"embed"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/cli"
	"github.com/throng-go/throng/internal/config"
)

// Main is a game server's main function. It serves, or runs the subcommand given on the command
// line, such as check, bot or backup.
func Main(options ...Option) {
	flags, program := &gameFlags{base: options}, newProgram(options)
	root := serveCommand(flags)
	flags.register(root, program.Games)
	root.AddCommand(checkCommand(flags), benchCommand(flags, program), backupCommand(flags), restoreCommand(flags), showCommand(flags))
	template, _ := fs.Sub(starterFiles, "examples/starter") // the path is valid
	root.AddCommand(cli.WithoutServerFlags(program.BotCommand("bot WORKLOAD")), cli.WithoutServerFlags(cli.NewCommand(template, goSum)))
	for _, command := range collectOptions(options).commands {
		root.AddCommand(cli.WithoutServerFlags(command))
	}
	program.Execute(root)
}

// BotMain is the main function of a standalone load tester. It is the bot command of [Main], and
// runs the workloads that the options add with [Bots].
func BotMain(options ...Option) {
	program := newProgram(options)
	program.Execute(program.BotCommand("WORKLOAD"))
}

//go:embed examples/starter/*.go examples/starter/*.toml examples/starter/*.md
var starterFiles embed.FS

//go:embed go.sum
var goSum []byte

func newProgram(options []Option) *cli.Program {
	outer := collectOptions(options)
	program := &cli.Program{Economy: outer.economy, Settings: func(game string) ([]config.Description, error) {
		p, err := newServerConfig((&gameFlags{base: options, game: game}).options())
		if err != nil {
			return nil, err
		}
		return p.settings.Describe(), nil
	}}
	addWorkloads := func(game string, r *optionSet) {
		program.Economy = cmp.Or(program.Economy, r.economy)
		for _, workload := range r.workloads {
			program.Workloads = append(program.Workloads, cli.Workload{Workload: workload, Game: game})
		}
	}
	for _, g := range outer.games {
		program.Games = append(program.Games, g.name)
		addWorkloads(g.name, collectOptions(g.options))
	}
	addWorkloads("", outer)
	return program
}

// gameFlags are the flags that choose and configure a game.
type gameFlags struct {
	base        []Option
	game        string
	files, sets []string
}

func (f *gameFlags) register(root *cobra.Command, games []string) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.game, "game", "", "the game to run, by default the first of: "+strings.Join(games, ", "))
	flags.StringArrayVar(&f.files, "config", nil, "read settings from a TOML `FILE`, again whenever it is saved; may be repeated, and later files win")
	flags.StringArrayVar(&f.sets, "set", nil, "override one setting, as `key=value`; may be repeated")
}

// options returns, in rising precedence, the command line's defaults, the game,
// the config files, --set, and then more.
func (f *gameFlags) options(more ...Option) []Option {
	options := slices.Concat([]Option{withDefaultDataDir(defaultDataDir)}, f.base)
	if f.game != "" {
		options = append(options, Play(f.game))
	}
	for _, file := range f.files {
		options = append(options, ConfigFile(file))
	}
	return slices.Concat(options, []Option{Set(f.sets...)}, more)
}

// withDefaultDataDir sets the command line's default for data.dir. A server embedded in another
// program has no default.
func withDefaultDataDir(dir string) Option { return func(r *optionSet) { r.dataDir = dir } }

// flagOverrides returns a Set option for the flags that were given. keys maps each flag's name
// to its setting's key.
func flagOverrides(command *cobra.Command, keys map[string]string) Option {
	var assignments []string
	for name, key := range keys {
		if flag := command.Flag(name); flag.Changed {
			assignments = append(assignments, key+"="+flag.Value.String())
		}
	}
	return Set(assignments...)
}

func checkCommand(flags *gameFlags) *cobra.Command {
	var withSecrets bool
	command := &cobra.Command{
		Use:     "check",
		Short:   "Check the config, and print all of it as TOML",
		Example: "  server check > throng.toml\n  server check --config throng.toml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := newServerConfig(flags.options())
			if err != nil {
				return err
			}
			text, redactedKeys, err := p.encodeTOML(withSecrets)
			if err != nil {
				return err
			}
			if len(redactedKeys) > 0 {
				command.PrintErrf("what is secret in %s is left out: add --secrets to print it\n", strings.Join(redactedKeys, ", "))
			}
			_, err = io.WriteString(command.OutOrStdout(), text)
			return err
		},
	}
	command.Flags().BoolVar(&withSecrets, "secrets", false, "also print passwords in URLs, and settings that are tagged secret")
	return command
}
