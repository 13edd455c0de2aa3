// Package cli implements the parts of the command line that build no server: help, completion,
// the bot commands and new. Package throng adds the rest.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/suggest"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/net/bot/ledger"
)

// A Program holds the games, workloads and settings that a main function's options expose on the
// command line.
type Program struct {
	Games     []string
	Workloads []Workload
	Economy   *ledger.Economy // nil if no game has one
	Settings  func(game string) ([]config.Description, error)
}

// A Workload is a bot workload with the name of its Game, which is "" if the program has no
// named games.
type Workload struct {
	bot.Workload
	Game string
}

// Execute runs the command line. The first interrupt cancels the command's context, and a second
// one kills the process.
func (p *Program) Execute(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	root.Use = strings.TrimSpace(filepath.Base(os.Args[0]) + " " + root.Use)
	p.finalizeCommands(root)
	root.SilenceUsage, root.SilenceErrors = true, true
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return fmt.Errorf("%w: see %s --help", err, c.CommandPath()) })
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, withoutPasswords(err.Error(), os.Args))
		os.Exit(1)
	}
}

var passwordInURL = regexp.MustCompile(`//.+@|password=[^&\s]+`)

// withoutPasswords redacts the passwords in args from message, for errors that quote an
// argument, such as a URL given as a file name.
func withoutPasswords(message string, args []string) string {
	for _, arg := range args {
		for _, secret := range passwordInURL.FindAllString(arg, -1) {
			message = strings.ReplaceAll(message, secret, "...")
		}
	}
	return message
}

// FindWorkload returns the named workload, or an error that suggests the nearest name.
func (p *Program) FindWorkload(name string) (Workload, error) {
	var names []string
	for _, workload := range p.Workloads {
		if workload.Name == name {
			return workload, nil
		}
		names = append(names, workload.Name)
	}
	return Workload{}, fmt.Errorf("there is no workload %q%s", name, suggest.Hint(name, names))
}

// DescribeWorkloads returns a last paragraph for a command's help.
func (p *Program) DescribeWorkloads() string {
	var text strings.Builder
	for _, workload := range p.Workloads {
		fmt.Fprintf(&text, "\n  %-13s %s", workload.Name, workload.Doc)
	}
	return "\n\nWorkloads:" + text.String()
}

// RequireOneWorkload is a cobra.PositionalArgs that requires exactly one argument.
func RequireOneWorkload(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one workload, not %d: --help lists them", len(args))
	}
	return nil
}

// Print prints a report, as JSON if the command has been given --json.
func Print(command *cobra.Command, report fmt.Stringer) error {
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		return WriteJSON(command.OutOrStdout(), report)
	}
	_, err := fmt.Fprint(command.OutOrStdout(), report)
	return err
}

// WriteJSON writes value to w as indented JSON.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
