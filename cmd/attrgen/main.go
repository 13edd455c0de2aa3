// Command attrgen writes the accessors for a package's attribute structs into attr_gen.go. Run
// it in the package's directory, usually through go generate.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/attrgen"
	"github.com/throng-go/throng/internal/version"
)

func main() {
	var typeScript string
	command := &cobra.Command{
		Use:   "attrgen [DIR]",
		Short: "Write accessors for the structs that embed attr.Node",
		Long: "attrgen reads the Go package in DIR (by default the current directory) and writes\n" +
			attrgen.OutputName + ", with a getter and a change-tracking setter for each attr field.",
		Example:           "  //go:generate go tool attrgen\n  //go:generate go tool attrgen --ts ../client/game.gen.ts\n  source <(attrgen completion bash)",
		Version:           version.String(),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		Args:              cobra.MaximumNArgs(1),
		SilenceUsage:      true,
		SilenceErrors:     true,
		RunE: func(_ *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if typeScript != "" {
				return attrgen.RunWithTypeScript(dir, typeScript)
			}
			return attrgen.Run(dir)
		},
	}
	command.Flags().StringVar(&typeScript, "ts", "", "also write TypeScript types for the components, commands and events to `FILE`")
	if err := command.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
