package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/version"
)

// finalizeCommands adds --version and completion, and replaces "server" and "bot" in the
// examples with the program's real name, so that they can be pasted.
func (p *Program) finalizeCommands(root *cobra.Command) {
	root.Version = version.String()
	root.InitDefaultCompletionCmd()
	names := map[string]string{"server": root.Name(), "bot": root.Name()}
	for _, command := range root.Commands() {
		switch command.Name() {
		case "bot":
			names["bot"] = command.CommandPath()
		case "completion":
			command.Example = "  source <(server completion bash)\n  server completion fish --help   # how to keep it"
			for _, shell := range command.Commands() {
				shell.Example = "  server completion " + shell.Name() + " > completion." + shell.Name()
			}
		}
	}
	workload := "WORKLOAD"
	if len(p.Workloads) > 0 {
		workload = p.Workloads[0].Name
	}
	var visit func(command *cobra.Command)
	visit = func(command *cobra.Command) {
		command.Example = programInExample.ReplaceAllStringFunc(strings.ReplaceAll(command.Example, "WORKLOAD", workload), func(call string) string {
			return call[:2] + names[strings.TrimSpace(call[2:])] + " "
		})
		p.addCompletions(command)
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(root)
}

var programInExample = regexp.MustCompile(`(?m)(^  |<\()(server|bot) `)

// WithoutServerFlags makes command hide and reject --game, --config and --set, which it would
// otherwise inherit and ignore.
func WithoutServerFlags(command *cobra.Command) *cobra.Command {
	for _, name := range []string{"game", "config", "set"} {
		command.PersistentFlags().Func(name, "", func(string) error { return errors.New("it is for a server, and this command runs none") })
		command.PersistentFlags().Lookup(name).Hidden = true
	}
	return command
}
