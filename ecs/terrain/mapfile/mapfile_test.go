package mapfile_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/ecs/terrain"
	"github.com/throng-go/throng/ecs/terrain/mapfile"
	"github.com/throng-go/throng/internal/expect"
)

// In the tileset, gid 1 is plain, 2 a wall, 3 a bush, and 4 expressly no wall.
const tileset = `<tileset name="t" tilewidth="32" tileheight="32"><image source="absent.png"/>
<tile id="1"><properties><property name="Walls" type="bool" value="true"/></properties></tile>
<tile id="2" type="bushes"/>
<tile id="3"><properties><property name="walls" type="bool" value="false"/></properties></tile>
</tileset>`

func buildTMX(body string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<map orientation="orthogonal" width="3" height="2" tilewidth="32" tileheight="32" infinite="0">
<tileset firstgid="1" source="marked.tsx"/><tileset firstgid="10" name="plain"/>
` + body + "\n</map>\n"
}

func buildCSVLayer(attributes, gids string) string {
	return fmt.Sprintf("<layer %s><data encoding=\"csv\">\n%s\n</data></layer>", attributes, gids)
}

func buildBase64Layer(compression string, gids ...uint32) string {
	var data bytes.Buffer
	compressor := map[string]io.WriteCloser{"gzip": gzip.NewWriter(&data), "zlib": zlib.NewWriter(&data)}[compression]
	if compressor == nil {
		_ = binary.Write(&data, binary.LittleEndian, gids)
	} else {
		_ = binary.Write(compressor, binary.LittleEndian, gids)
		compressor.Close()
	}
	return fmt.Sprintf("<layer name=\"a\"><data encoding=\"base64\" compression=%q>\n  %s\n </data></layer>", compression, base64.StdEncoding.EncodeToString(data.Bytes()))
}

func writeMapFile(t *testing.T, text string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{"file": text, "marked.tsx": "\ufeff" + tileset, "json.tsj": "{}", "cut.tsx": "<tileset"} {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return filepath.Join(dir, "file")
}

func loadAsText(t *testing.T, text string, names mapfile.Names) string {
	t.Helper()
	file, err := mapfile.Load(writeMapFile(t, text), names)
	expect.NoError(t, err)
	columns, rows := file.Map.Size()
	var cells []byte
	for y := range int32(rows) {
		for x := range int32(columns) {
			cells = append(cells, ".#*"[file.Map.At(space.Point{X: x, Y: y})])
		}
		cells = append(cells, ' ')
	}
	return strings.TrimSpace(string(cells))
}

var (
	markedTMX = buildTMX(buildCSVLayer(`name="ground"`, "1,2,3,\n4,0,2"))
	movingAI  = "type octile\nheight 2\nwidth 4\nmap\n.@GT\nOSW.\n"
)

func TestLoad_SupportsEveryTMXMarking(t *testing.T) {
	const flipped = 0xe0000000
	for name, c := range map[string]struct{ text, want string }{
		"tile properties": {markedTMX, ".#* ..#"},
		"base64":          {buildTMX(buildBase64Layer("", 1, 2, 3, 4, 0, 2)), ".#* ..#"},
		"gzip":            {buildTMX(buildBase64Layer("gzip", 1, 2, 3, 4, 0, 2)), ".#* ..#"},
		"zlib, flipped":   {buildTMX(buildBase64Layer("zlib", 1, 2|flipped, 3, 4, 0, 2)), ".#* ..#"},
		"xml":             {buildTMX(`<layer><data><tile gid="2"/><tile/><tile/><tile/><tile/><tile gid="3"/></data></layer>`), "#.. ..*"},
		"layer names":     {buildTMX(buildCSVLayer(`name="WALLS " visible="0"`, "10,10,0,0,0,0") + buildCSVLayer(`name="Bushes"`, "0,10,10,0,0,0")), "##* ..."},
		"layer class":     {buildTMX(buildCSVLayer(`name="a" class="walls"`, "0,0,0,10,0,0")), "... #.."},
		"offsets":         {buildTMX(`<group name="walls" offsetx="30"><group>` + buildCSVLayer(`offsety="33"`, "10,0,10,0,0,0") + `</group></group>`), "... .#."},
		"empty layer":     {buildTMX(buildCSVLayer(`name="walls"`, "0,0,0,0,0,0")), "... ..."},
		"rectangles": {buildTMX(`<group><objectgroup name="walls"><object x="-9" y="5" width="50" height="2"/></objectgroup></group>
			<objectgroup><object type="bushes" x="64" y="32" width="32" height="32"/><object name="spawn"><point/></object></objectgroup>`), "##. ..*"},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, loadAsText(t, c.text, mapfile.DefaultNames()), c.want) })
	}
}

func TestLoad_RejectsUnusedName(t *testing.T) {
	text := buildTMX(buildCSVLayer(`name="Collision"`, "10,0,0,0,0,0") + buildCSVLayer(`name="Bush"`, "0,10,0,0,0,0"))
	for names, want := range map[mapfile.Names]string{
		mapfile.DefaultNames():                 `named "walls": set walls to one of ["Bush" "Collision"]`,
		{Walls: "collision", Bushes: "bushes"}: `named "bushes": set bushes`,
		{Walls: "collision", Bushes: "shrubs"}: `named "shrubs": set bushes`,
	} {
		_, err := mapfile.Load(writeMapFile(t, text), names)
		expect.Error(t, err, want)
	}
	expect.Equal(t, loadAsText(t, text, mapfile.Names{Walls: "collision", Bushes: "bush"}), "#*. ...")
	expect.Equal(t, loadAsText(t, text, mapfile.Names{}), "... ...")
}

func TestLoad_AcceptsEncodingsAndLineEndings(t *testing.T) {
	for text, want := range map[string]string{markedTMX: ".#* ..#", movingAI: ".#.# #.#."} {
		utf16Text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		expect.NoError(t, err)
		for _, variant := range []string{
			text, utf16Text, "\ufeff" + text, strings.TrimSpace(text), "\n" + text + "\n\n",
			strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\n", " \t\n"),
		} {
			expect.Equal(t, loadAsText(t, variant, mapfile.DefaultNames()), want)
		}
	}
}

func TestLoad_InvalidMapErrorNamesTheFix(t *testing.T) {
	edit := func(text, from, to string) string { return strings.Replace(text, from, to, 1) }
	object := func(text string) string { return buildTMX(`<objectgroup name="walls">` + text + `</objectgroup>`) }
	for text, want := range map[string]string{
		"":              "no map in it",
		`{"layers":[]}`: "*.tmx",
		tileset:         "not a <map>",
		markedTMX[:150]: "not a TMX file",
		edit(markedTMX, `infinite="0"`, `infinite="1"`):                           "clear Map > Map Properties > Infinite",
		edit(markedTMX, "orthogonal", "isometric"):                                `Orientation to "Orthogonal"`,
		edit(markedTMX, `width="3"`, `width="4000000000"`):                        "1 to 8192 cells",
		edit(markedTMX, `width="3" height="2"`, `width="8000" height="8000"`):     "more than 33554432 tiles",
		edit(markedTMX, `tilewidth="32"`, ""):                                     "Tile Width",
		edit(markedTMX, "1,2,3,", "1,2,"):                                         "more or fewer tiles",
		edit(markedTMX, "marked.tsx", "absent.tsx"):                               "Embed Tileset",
		edit(markedTMX, "marked.tsx", "json.tsj"):                                 "save it as .tsx",
		edit(markedTMX, "marked.tsx", "cut.tsx"):                                  "cut.tsx is not a tileset",
		buildTMX(buildBase64Layer("zstd", 1)):                                     "Tile Layer Format",
		buildTMX(buildBase64Layer("zlib", make([]uint32, 1<<20)...)):              "does not decompress to the map's 6 tiles",
		edit(buildTMX(buildBase64Layer("gzip", 1)), "gzip", "zlib"):               "damaged",
		object(`<object id="7" width="9" height="9"><ellipse/></object>`):         "object 7",
		object(`<object id="8" width="9" height="9" rotation="45"/>`):             "object 8",
		object(`<properties><property name="walls" value="thick"/></properties>`): "make it a bool",
		edit(movingAI, "G", "é"):                                                  "line 5: cell 3 is 'é'",
		edit(movingAI, "G", ""):                                                   "line 5: the row has 3 cells",
		edit(movingAI, "height 2", "height 3"):                                    "ends after 2 rows",
		edit(movingAI, "height 2", "height 1"):                                    "line 6: the map has more rows",
		edit(movingAI, "height 2", "height 2x"):                                   "line 2: want a whole number for height",
		edit(movingAI, "width 4", "width 9000"):                                   "1 to 8192 cells",
		"\x89PNG\r\n":                                                             "line 1: want a TMX file",
	} {
		path := writeMapFile(t, text)
		_, err := mapfile.Load(path, mapfile.DefaultNames())
		expect.Error(t, err, path, want)
	}

	huge := writeMapFile(t, "")
	expect.NoError(t, os.Truncate(huge, mapfile.MaxFileBytes+1))
	_, err := mapfile.Load(huge, mapfile.Names{})
	expect.Error(t, err, "128 MB")
}

func TestLoadScenario_ParsesAndValidatesQueries(t *testing.T) {
	m := terrain.New(4, 2)
	queries, err := mapfile.LoadScenario(writeMapFile(t, "\ufeffversion 1\r\n0\tmy maps/a.map\t4\t2\t0\t1\t3\t0\t3.41\r\n\r\n"), m)
	expect.NoError(t, err)
	expect.Equal(t, queries, []mapfile.Query{{From: space.Point{Y: 1}, To: space.Point{X: 3}, Shortest: 3.41}})

	for line, want := range map[string]string{
		"":                     "no queries",
		"0,a,4,2,0,1,3,0,3":    "line 2: want 9 fields",
		"0 a 9 9 0 1 3 0 3":    "for a map of 9×9, but this one is 4×2",
		"0 a 4 2 0 1 3 2 3":    "goal y is 2, which is off the map",
		"0 a 4 2 0.5 1 3 0 3":  "whole number for start x",
		"0 a 4 2 0 1 3 0 3,41": `got "3,41"`,
	} {
		_, err := mapfile.LoadScenario(writeMapFile(t, "version 1\n"+line), m)
		expect.Error(t, err, want)
	}
}
