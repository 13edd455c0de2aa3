// Package scaffold writes a new game's module.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/throng-go/throng/internal/version"
)

// Options configure Write.
type Options struct {
	Template fs.FS  // a game called "starter"
	Sums     []byte // Throng's go.sum, which avoids a lookup of each checksum
	Dir      string
	Module   string // by default example.com/ and the directory's name
	Clone    string // path of the Throng clone to depend on; by default this program's source
}

// Write creates the module in a new or empty directory. On failure it removes what it wrote.
func Write(ctx context.Context, o Options) (err error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return err
	}
	entries, readErr := os.ReadDir(dir)
	if len(entries) > 1 || len(entries) == 1 && entries[0].Name() != ".git" {
		return fmt.Errorf("%s is not empty: name a new directory", o.Dir)
	}
	dependency, err := dependencyFlags(o.Clone)
	if err != nil {
		return err
	}
	name := cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-"), "game")
	files, err := renderTemplate(o.Template, name)
	if err != nil {
		return err
	}
	files["go.sum"] = o.Sums
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			removeFiles(dir, files, readErr != nil)
		}
	}()
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(dir, file), text, 0o666); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"mod", "init", cmp.Or(o.Module, "example.com/"+name)},
		append([]string{"mod", "edit", "-tool=" + version.Path + "/cmd/attrgen"}, dependency...),
		{"mod", "tidy"},
	} {
		if err := runGo(ctx, dir, args); err != nil {
			return err
		}
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

func renderTemplate(template fs.FS, name string) (map[string][]byte, error) {
	files := map[string][]byte{".gitignore": []byte("/data/\n/" + name + "\n")}
	entries, err := fs.ReadDir(template, ".")
	for _, entry := range entries {
		text, readErr := fs.ReadFile(template, entry.Name())
		files[entry.Name()], err = bytes.ReplaceAll(text, []byte("starter"), []byte(name)), errors.Join(err, readErr)
	}
	return files, err
}

func removeFiles(dir string, files map[string][]byte, createdDir bool) {
	files["go.mod"] = nil
	for file := range files {
		_ = os.Remove(filepath.Join(dir, file)) // it may not have been written yet
	}
	if createdDir {
		_ = os.Remove(dir)
	}
}

// dependencyFlags returns the "go mod edit" flags that add Throng as a dependency.
func dependencyFlags(clone string) ([]string, error) {
	if clone == "" {
		if module := version.Module(); module.Sum != "" && module.Path == version.Path {
			return []string{"-require=" + version.Path + "@" + module.Version}, nil
		}
		_, source, _, _ := runtime.Caller(0)
		clone = filepath.Join(source, "..", "..", "..")
	}
	clone, err := filepath.Abs(clone)
	if err != nil {
		return nil, err
	}
	if text, _ := os.ReadFile(filepath.Join(clone, "go.mod")); !bytes.Contains(text, []byte("module "+version.Path)) {
		return nil, fmt.Errorf("there is no clone of Throng at %s: name yours with --throng", clone)
	}
	return []string{"-require=" + version.Path + "@v0.0.0", "-replace=" + version.Path + "=" + clone}, nil
}

func runGo(ctx context.Context, dir string, args []string) error {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%sgo %s %s failed: %w", output, args[0], args[1], err)
	}
	return nil
}
