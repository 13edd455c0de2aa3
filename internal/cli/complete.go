package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/throng-go/throng/net/bot"
)

// addCompletions completes a command's flags and arguments by their names, or by the
// placeholders in its help, so a new FILE or DIR needs nothing more.
func (p *Program) addCompletions(command *cobra.Command) {
	byName := map[string]cobra.CompletionFunc{
		"FILE":     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		"DIR":      cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"WORKLOAD": p.completeWorkloads(),
		"game":     cobra.FixedCompletions(p.Games, cobra.ShellCompDirectiveNoFileComp),
		"set":      p.completeSettings,
		"max":      completeFields,
		"min":      completeFields,
	}
	findCompletion := func(names ...string) cobra.CompletionFunc {
		for _, name := range names {
			if complete := byName[name]; complete != nil {
				return complete
			}
		}
		return cobra.NoFileCompletions
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		_ = command.RegisterFlagCompletionFunc(flag.Name, findCompletion(flag.Name, placeholder)) // fails if it has its own
	})
	if command.ValidArgsFunction == nil {
		placeholders := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.Use))[1:]
		command.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return findCompletion(placeholders[min(len(args), len(placeholders)):]...)(c, args, typed)
		}
	}
}

func (p *Program) completeWorkloads() cobra.CompletionFunc {
	var choices []cobra.Completion
	for _, workload := range p.Workloads {
		choices = append(choices, cobra.CompletionWithDesc(workload.Name, workload.Doc))
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

const keyCompletionDirective = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace

func completeFields(*cobra.Command, []string, string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, field := range bot.Fields() {
		choices = append(choices, field+"=")
	}
	return choices, keyCompletionDirective
}

// completeSettings offers the keys of the game that the line so far has chosen.
func (p *Program) completeSettings(command *cobra.Command, args []string, typed string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	game, _ := command.Flags().GetString("game")
	if game == "" && len(args) > 0 {
		workload, _ := p.FindWorkload(args[0])
		game = workload.Game
	}
	settings, err := p.Settings(game)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for _, setting := range settings {
		if strings.HasPrefix(setting.Key, typed) {
			choices = append(choices, cobra.CompletionWithDesc(setting.Key+"=", setting.Doc))
		}
	}
	return choices, keyCompletionDirective
}
