package throng_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/expect"
)

var update = flag.Bool("update", false, "write the generated docs")

func TestDocs_ConfigReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- generated from here on -->\n"
	prose, _, found := strings.Cut(readFile(t, "docs/config.md"), marker)
	expect.Equal(t, found, true)
	_, builtin := loadDefaults(t, throng.Set())
	plazaTOML, inPlaza := loadDefaults(t, plaza.Game())
	_, inSiege := loadDefaults(t, siege.Game())
	own := func(settings []config.Description) []config.Description {
		return slices.DeleteFunc(settings, func(d config.Description) bool { return slices.Contains(builtin, d) })
	}
	page := prose + marker + renderTables(t, builtin) + "\n## The plaza's own\n" + renderTables(t, own(inPlaza)) + "\n## The siege's own\n" + renderTables(t, own(inSiege))
	for path, want := range map[string]string{"docs/config.md": page, "docs/defaults.toml": plazaTOML} {
		if *update {
			expect.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		}
		expect.True(t, readFile(t, path) == want, "%s is out of date: run go test -run ConfigReference . -update", path)
	}
}

func loadDefaults(t *testing.T, game throng.Option) (string, []config.Description) {
	toml, settings, err := throng.Defaults(game)
	expect.NoError(t, err)
	return toml, settings
}

func renderTables(t *testing.T, settings []config.Description) string {
	var (
		text strings.Builder
		last string
	)
	for _, s := range settings {
		dot := strings.LastIndexByte(s.Key, '.')
		section, name := s.Key[:dot], s.Key[dot+1:]
		if name == "enabled" {
			continue
		}
		expect.True(t, s.Doc != "", "%s has no doc tag", s.Key)
		if section != last {
			fmt.Fprintf(&text, "\n### `[%s]`\n\n| Key | Default | Range | Takes effect | Meaning |\n|---|---|---|---|---|\n", section)
		}
		last = section
		when := map[bool]string{true: "on reload", false: "on restart"}[s.Live]
		fmt.Fprintf(&text, "| `%s` | `%s` | %s | %s | %s |\n", name, s.Value, s.Range, when, strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(s.Doc))
	}
	return text.String()
}
