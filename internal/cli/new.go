package cli

import (
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/scaffold"
)

// NewCommand returns the "new" command, which creates a game from template. sums is the content
// of Throng's go.sum.
func NewCommand(template fs.FS, sums []byte) *cobra.Command {
	options := scaffold.Options{Template: template, Sums: sums}
	command := &cobra.Command{
		Use:   "new DIR",
		Short: "Write a small working game, to make your own",
		Long: "Write a Go module with one component, command, system, test and bot script. It depends on the\n" +
			"Throng that this program was built from: that clone, or the version that was installed.",
		Example: "  server new ../mygame\n  server new ../mygame --module example.com/studio/mygame --throng ~/src/throng",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Dir = args[0]
			command.PrintErrln("writing the game, and fetching what it needs...")
			if err := scaffold.Write(command.Context(), options); err != nil {
				return err
			}
			fmt.Printf("The game is in %s. In that directory:\n\n  go run . --bots 200\n  go test\n", options.Dir)
			return nil
		},
	}
	command.Flags().StringVar(&options.Module, "module", "", "the game's module `PATH`; by default example.com/ and the folder's name")
	command.Flags().StringVar(&options.Clone, "throng", "", "depend on the clone of Throng in `DIR`")
	return command
}
