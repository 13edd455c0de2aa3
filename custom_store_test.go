package throng

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
)

func TestData_CommandsUseTheGamesOwnStore(t *testing.T) {
	t.Chdir(t.TempDir())
	newOptions := func(disk *faulty.Disk) []Option {
		system := persist.New()
		system.Open = func() (store.Store, error) { return disk, nil }
		return []Option{Use("persist", system)}
	}
	source, target := faulty.NewDisk(), faulty.NewDisk()
	server, err := NewServer(newOptions(source)...)
	expect.NoError(t, err)
	server.Step()
	expect.NoError(t, server.Close())

	file := filepath.Join(t.TempDir(), "backup")
	for _, command := range []*cobra.Command{
		backupCommand(&gameFlags{base: newOptions(source)}), restoreCommand(&gameFlags{base: newOptions(target)}),
	} {
		command.SetArgs([]string{file})
		command.SetOut(io.Discard)
		expect.NoError(t, command.ExecuteContext(t.Context()))
	}
	expect.Equal(t, target.Rows, source.Rows)
}
