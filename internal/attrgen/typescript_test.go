package attrgen_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/attrgen"
	"github.com/throng-go/throng/internal/expect"
)

func TestTypeScript_CoversImportedPackages(t *testing.T) {
	dir := writeModule(t, map[string]string{
		"main.go": `package main
import (_ "example.com/game/a"; _ "example.com/game/b"; "github.com/throng-go/throng/ecs")
type Letter struct {
	From ecs.FarRef 'json:"from-whom"'
	Coins int64
	Seal []byte 'json:"seal,omitempty"'
	Route [][2]float32 'json:"route"'
	draft string 'json:"-"'
}
const prefix = "mail."
var _, _ = ecs.NewCommand[Letter](prefix + "post", ecs.PerSecond(1)), ecs.NewEvent[Letter]("letter", ecs.Low)
func main() {}`,
		"a/a.go": "package a\n" + importAttr + `
//attr:component 41
type Game struct { attr.Node; score int 'attr:"1,owner"'; seed int8 'attr:"2,server"'; cache int8 }
//attr:component 42
type Secret struct { attr.Node 'attr:"server"'; code int8 'attr:"1"' }`,
		"b/b.go": "package b\n" + importAttr + `
//attr:component 40
type Game struct { attr.Node; marks attr.Set[byte] 'attr:"1,transient"'; next *Game 'attr:"2"' }`,
	})
	output := filepath.Join(dir, "client", "game.ts")
	for _, pkg := range []string{"a", "b"} {
		generateCode(t, filepath.Join(dir, pkg))
	}
	expect.NoError(t, attrgen.RunWithTypeScript(dir, output))
	code, err := os.ReadFile(output)
	expect.NoError(t, err)
	expect.Contains(t, string(code),
		"  components: {\n    Game: Game$;\n    \"a.Game\": a$Game;\n  };",
		`"mail.post": { "from-whom"?: number; Coins?: number | bigint; seal?: Uint8Array; route?: ReadonlyArray<ReadonlyArray<number>> };`,
		`letter: { "from-whom": number; Coins: number | bigint;`,
		"interface Game$ {\n  readonly marks: ReadonlySet<number>;\n  readonly next?: Game$;\n}",
		"interface a$Game {\n  readonly score?: bigint;\n}",
		`Game: { number: 40, type: "component" }`, `"a.Game": { number: 41, type: "component" }`,
		`"Game.marks": { number: 1, type: "set<uint8>" }`, `"Game.next": { number: 2, type: "struct", struct: "Game" }`,
		`"a.Game.score": { number: 1, type: "int64" }`)
	expect.Equal(t, strings.Contains(string(code), "Secret"), false)

	expect.NoError(t, os.WriteFile(output, []byte("// mine"), 0o600))
	expect.Error(t, attrgen.RunWithTypeScript(dir, output), "was not written by attrgen")
}
