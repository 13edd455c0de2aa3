package attrgen_test

import (
	"bytes"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/attrgen"
	"github.com/throng-go/throng/internal/expect"
)

const importAttr = `import "github.com/throng-go/throng/ecs/attr"` + "\n"

// writeModule creates a temporary module that requires this one. In files, ' stands for a
// backquote.
func writeModule(t testing.TB, files map[string]string) (dir string) {
	root, err := filepath.Abs("../..")
	expect.NoError(t, err)
	dir = t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		expect.NoError(t, err)
		files[name] = strings.Replace(string(text), "module github.com/throng-go/throng", "module example.com/game", 1)
	}
	files["go.mod"] += fmt.Sprintf("\nrequire github.com/throng-go/throng v0.0.0\nreplace github.com/throng-go/throng => %q\n", root)
	for name, text := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "'", "`")), 0o600))
	}
	return dir
}

func runGoCommand(t testing.TB, dir string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	return string(output), err
}

func generateCode(t testing.TB, dir string) []byte {
	expect.NoError(t, attrgen.Run(dir))
	code, err := os.ReadFile(filepath.Join(dir, attrgen.OutputName))
	expect.NoError(t, err)
	return code
}

func TestRun_ReportsEveryErrorWithLine(t *testing.T) {
	// A line that ends in a comment must get an error that holds the comment.
	source := "package game\n" + importAttr + `
//attr:tags bag
//attr:component 40
type Army struct {
	attr.Node
	a int32 'attr:"1"'
	b int32 'attr:"1"' // Army.b repeats number 1 of field a
	c int32 'attr:"2,onwer"' // tag "onwer" on c is not declared by a //attr:tags line; did you mean "owner"?
	d []int32 'attr:"3"' // unsupported type []int32: use attr.List
	e map[int]int 'attr:"4"' // use attr.Map
	f chan int 'attr:"5"' // unsupported type chan int
	g attr.List[Army] 'attr:"6"' // by pointer, as *game.Army
	h attr.Map[float32, int] 'attr:"7"' // a key is a boolean
	i attr.List[*attr.Set[[]byte]] 'attr:"8"' // a key is a boolean
	j *int 'attr:"9"' // embeds attr.Node first
	K int 'attr:"10"' // needs a lower-case name
	l int 'attr:"owner"' // want a number from 1 to 65535
	m int 'attr: "11"' // malformed tag
	n int 'attr:"12,bag"' // needs the name SetN
	o Plain 'attr:"13"' // unsupported type game.Plain
	p attr.List[int] 'attr:"14"'
	scratch chan int
}
func (*Army) SetN() {}
func edit(army *Army) {
	army.a++ // writing to a directly is never sent or saved: call SetA
	army.p = attr.List[int]{} // overwriting a whole attr.List[int]
	*army = Army{} // overwriting a whole game.Army
	army.scratch = nil
}
//attr:component 40
type Navy struct{ attr.Node } // repeats component number 40 of Army
type Plain struct { // must embed attr.Node as its first field
	x int 'attr:"1"'
}
type Generic[T any] struct{ attr.Node } // has type parameters
//attr:compnent 3 // did you mean "component"?
//attr:component 3 // must stand right above a struct
//attr:tags Bag // must start with a lower-case letter
`
	dir := writeModule(t, map[string]string{"game.go": strings.ReplaceAll(source, "\n", "\r\n")})
	err := attrgen.Run(dir)
	expect.Error(t, err)
	problems := strings.Split(err.Error(), "\n")
	for i, line := range strings.Split(source, "\n") {
		if _, want, faulty := strings.Cut(line, " // "); faulty {
			expect.Contains(t, problems[0], fmt.Sprintf("game.go:%d:", i+1), want)
			problems = problems[1:]
		}
	}
	expect.Equal(t, problems, []string{})
	_, err = os.Stat(filepath.Join(dir, attrgen.OutputName))
	expect.Equal(t, os.IsNotExist(err), true)
}

func TestRun_GeneratesAcrossPackagesOfAnotherModule(t *testing.T) {
	const generate = "//go:generate go tool attrgen\n"
	dir := writeModule(t, map[string]string{
		// go generate reaches this package before those that it imports.
		"main.go": "package main\n" + importAttr + `import ("fmt"; "example.com/game/gear"; other "example.com/game/more/gear")` + "\n" + generate + `
// attr:component 40
type Knight struct {
	attr.Node
	sword *gear.Item 'attr:"1,stash"'
	packs attr.Map[other.Slot, *attr.List[*gear.Item]] 'attr:"2"'
}
var early = attr.Copy(nil, new(gear.Item), attr.Everything)
func main() {
	knight, copied := new(Knight), new(Knight)
	knight.SetSword(gear.New(7))
	knight.Packs().Set(2, new(attr.List[*gear.Item]))
	attr.Build(copied, attr.Copy(nil, knight, attr.Allow(gear.TagStash)))
	fmt.Print(copied.Sword().HP(), copied.Packs().Has(2), len(attr.Copy(nil, knight, attr.Allow())))
}`,
		"gear/gear.go": "package gear\n" + importAttr + generate + `//attr:tags stash
type Item struct { attr.Node; hp int8 'attr:"1"' }
func New(hp int8) *Item { item := new(Item); item.SetHP(hp); return item }`,
		"more/gear/gear.go": "package gear\ntype Slot uint8",
	})
	output, err := runGoCommand(t, dir, "generate", "./...")
	expect.True(t, err == nil, "%s", output)
	output, _ = runGoCommand(t, dir, "run", ".")
	expect.Equal(t, output, "7 true 5")

	code := generateCode(t, dir)
	formatted, err := format.Source(code)
	expect.NoError(t, err)
	expect.Equal(t, string(formatted), string(code))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, attrgen.OutputName), bytes.ReplaceAll(code, []byte("sword"), []byte("gone(")), 0o600))
	expect.Equal(t, string(generateCode(t, dir)), string(code))

	source, err := os.ReadFile(filepath.Join(dir, "main.go"))
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), bytes.Replace(source, []byte("\tsword"), []byte("\tage int `attr:\"3\"`\n\tsword"), 1), 0o600))
	output, _ = runGoCommand(t, dir, "run", ".")
	expect.Contains(t, output, "the generated code for main.Knight is missing or out of date")
}

func TestRun_DoesNotOverwriteHandWrittenFile(t *testing.T) {
	expect.Error(t, attrgen.Run(writeModule(t, map[string]string{attrgen.OutputName: "package game"})), "was not written by attrgen")
}

// largeSchema has 1,300 structs, 5,200 fields and 54 tags.
func largeSchema() string {
	var source strings.Builder
	source.WriteString("package main\n" + importAttr)
	for tag := range 54 {
		fmt.Fprintf(&source, "//attr:tags tag%d\n", tag)
	}
	for i := range 1300 {
		fmt.Fprintf(&source, `
//attr:component %d
type S%d struct {
	attr.Node
	count int32 'attr:"1,tag%d"'
	label string 'attr:"2,owner"'
	next *S%d 'attr:"3"'
	more attr.Map[int32, *S%d] 'attr:"4,layer1"'
}
`, 100+i, i, i%54, (i+1)%1300, i*7%1300)
	}
	return source.String() + "func main() { print(len(attr.Describe(attr.Components(), attr.Everything).Structs)) }\n"
}

func BenchmarkLargeSchema(b *testing.B) {
	dir := writeModule(b, map[string]string{"main.go": largeSchema()})
	var code []byte
	for b.Loop() {
		expect.NoError(b, os.RemoveAll(filepath.Join(dir, attrgen.OutputName)))
		code = generateCode(b, dir)
	}
	b.ReportMetric(float64(bytes.Count(code, []byte("\n"))), "lines")
	output, _ := runGoCommand(b, dir, "run", ".")
	expect.Equal(b, output, "1300")
}
