package throng

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/cli"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
)

const dataFlagUsage = "`DIR` for what outlives the process (data.dir, by default data)"

// dataCommand sets up command to take one argument and --data, and to call run with the game's
// config.
func dataCommand(flags *gameFlags, command *cobra.Command, run func(ctx context.Context, p *serverConfig, argument string) error) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	command.Flags().String("data", "", dataFlagUsage)
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := newServerConfig(flags.options(flagOverrides(command, map[string]string{"data": "data.dir"})))
		if err != nil {
			return err
		}
		return run(command.Context(), p, args[0])
	}
	return command
}

func backupCommand(flags *gameFlags) *cobra.Command {
	command := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy a game's saved world to a new file, whether or not its server is running",
		Example: "  server backup monday.backup\n  server backup --game siege --data /srv/throng siege.backup",
	}
	return dataCommand(flags, command, func(ctx context.Context, p *serverConfig, path string) error {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already: choose another name", path)
		}
		db, err := p.readStore()
		if err != nil {
			return err
		}
		defer db.Close()
		rows, err := writeBackup(ctx, path, db, p.storeName)
		if err != nil {
			return fmt.Errorf("cannot back up %s: %w", p.storeName, err)
		}
		fmt.Fprintf(command.OutOrStdout(), "backed up %d rows of %s to %s\n", rows, p.storeName, path)
		return nil
	})
}

// writeBackup writes a temporary file, and renames it to path only after syncing and verifying
// it.
func writeBackup(ctx context.Context, path string, db store.Reader, game string) (rows int, err error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	if rows, err = persist.Backup(ctx, file, db, game, nil); err == nil {
		written := io.NewSectionReader(file, 0, math.MaxInt64)
		err = errors.Join(file.Sync(), persist.ReadBackup(written, game, func(_, _ []byte) error { return nil }))
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return 0, err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // makes the name durable, where the system can
		_ = dir.Close()
	}
	return rows, nil
}

func restoreCommand(flags *gameFlags) *cobra.Command {
	command := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Put a backup in a game's store, whose server must be stopped",
		Example: "  server restore --data fresh monday.backup\n  server restore --set data.url=postgres://throng@localhost/throng monday.backup",
	}
	replace := command.Flags().Bool("replace", false, "delete the world that is saved there, if any")
	return dataCommand(flags, command, func(ctx context.Context, p *serverConfig, path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := persist.CheckBackup(file, p.storeName); err != nil { // before a store is created or moved aside
			return fmt.Errorf("cannot restore %s: %w", path, err)
		}
		db, err := p.openStoreToRestore(*replace)
		if err != nil {
			return err
		}
		rows, err := persist.RestoreBackup(ctx, file, db, p.storeName, *replace)
		if errors.Is(err, persist.ErrNotEmpty) {
			err = fmt.Errorf("%w: choose other data, or add --replace to delete it", err)
		}
		if err := errors.Join(err, db.Close()); err != nil {
			return fmt.Errorf("cannot restore %s: %w", path, err)
		}
		fmt.Fprintf(command.OutOrStdout(), "restored %d rows of %s\n", rows, p.storeName)
		return nil
	})
}

func showCommand(flags *gameFlags) *cobra.Command {
	command := &cobra.Command{
		Use:     "show REF|PLAYER",
		Short:   "Print one stored entity as JSON, by its ref or by its player's id",
		Example: "  server show 42\n  server show --game siege 500010",
	}
	return dataCommand(flags, command, func(ctx context.Context, p *serverConfig, name string) error {
		db, err := p.readStore()
		if err != nil {
			return err
		}
		defer db.Close()
		var entity *persist.Entity
		if ref, parseErr := strconv.ParseUint(name, 10, 64); parseErr == nil {
			entity, err = persist.Inspect(ctx, db, ecs.Ref(ref))
		} else {
			entity, err = persist.InspectPlayer(ctx, db, name)
		}
		if err != nil {
			return err
		}
		return cli.WriteJSON(command.OutOrStdout(), entity)
	})
}
