package config_test

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throng-go/throng/internal/config"
	"github.com/throng-go/throng/internal/expect"
)

type attack struct {
	Cooldown time.Duration `toml:"cooldown" min:"1s"`
}

type monster struct {
	attack
	HP      int      `toml:"hp" min:"1"`
	Armour  *float64 `toml:"armour" max:"1"`
	Attacks []attack `toml:"attacks"`
	Name    string
}

func (m *monster) Validate() error {
	if m.HP == 13 {
		return errors.New("hp: 13 is reserved")
	}
	return nil
}

type account struct {
	Password string `toml:"password" secret:"true"`
	Port     int    `toml:"port" restart:"true"`
}

type tables struct {
	Monsters map[string]monster    `toml:"monsters"`
	Waves    []monster             `toml:"waves"`
	Delays   map[int]time.Duration `toml:"delays" max:"1m"`
	Corner   [2]uint8              `toml:"corner"`
	Hosts    []netip.Addr          `toml:"hosts"`
	Extra    map[string]any        `toml:"extra"`
	Accounts []account             `toml:"accounts"`
}

func loadTables(t *testing.T, text string) (*tables, *config.Config, error) {
	path := filepath.Join(t.TempDir(), "game.toml")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	target, c := new(tables), new(config.Config)
	c.Bind("game", target)
	return target, c, c.Load(path)
}

const validTables = `[game]
delays = {3 = "5s"}
corner = [1, 2]
hosts = ["127.0.0.1"]
extra = {a = [1, "b"]}
[game.monsters."dire.wolf"]
hp = 5
cooldown = "10s"
armour = 0.5
name = "Fang"
[[game.waves]]
attacks = [{cooldown = "2m"}]
`

func TestDecode_NestedValuesReadAndPrintLikeSettings(t *testing.T) {
	want := &tables{
		Monsters: map[string]monster{"dire.wolf": {attack: attack{10 * time.Second}, HP: 5, Armour: new(0.5), Name: "Fang"}},
		Waves:    []monster{{Attacks: []attack{{2 * time.Minute}}}},
		Delays:   map[int]time.Duration{3: 5 * time.Second},
		Corner:   [2]uint8{1, 2},
		Hosts:    []netip.Addr{netip.MustParseAddr("127.0.0.1")},
		Extra:    map[string]any{"a": []any{int64(1), "b"}},
	}
	got, c, err := loadTables(t, validTables)
	expect.NoError(t, err)
	expect.Equal(t, got, want)

	printed, _, err := c.TOML(true)
	expect.NoError(t, err)
	expect.Contains(t, printed, "cooldown = '10s'", "3 = '5s'")
	_, c, err = loadTables(t, printed)
	expect.NoError(t, err)
	reprinted, _, err := c.TOML(true)
	expect.NoError(t, err)
	expect.Equal(t, reprinted, printed)
}

func TestDecode_NestedErrorsNameTheKeyAndTheLine(t *testing.T) {
	const firstRow = "[game.monsters.rat]\nhp = 1\n[game.monsters.wolf]\n"
	for text, want := range map[string]string{
		firstRow + "hp = -5":                                            "line 4: game.monsters.wolf.hp: want a whole number from 1",
		firstRow + "\nhp = 'many'":                                      "line 5: game.monsters.wolf.hp: want a whole number from 1 that fits int, got 'many'",
		firstRow + "cooldown = 10":                                      `line 4: game.monsters.wolf.cooldown: want a duration such as "2s" from 1s, got 10`,
		firstRow + "cooldown = '1ms'":                                   "line 4: game.monsters.wolf.cooldown: want a duration",
		firstRow + "armour = nan":                                       "line 4: game.monsters.wolf.armour: want a finite number up to 1",
		firstRow + "armor = 1":                                          `line 4: game.monsters.wolf.armor: unknown key; did you mean "armour"?`,
		firstRow + "name = ''\nhp = 13":                                 "line 5: game.monsters.wolf.hp: 13 is reserved",
		firstRow + "attacks = [\n{},\n{cooldown = 1},\n]":               "line 6: game.monsters.wolf.attacks[1].cooldown: want",
		"[[game.waves]]\nhp = 1\n[[game.waves]]\nhp = 0":                "line 4: game.waves[1].hp: want",
		"[[game.waves]]\n[[game.waves]]\n[[game.waves.attacks]]\nx = 1": "line 4: game.waves[1].attacks[0].x: unknown key",
		"[game.monsters]\nrat = {}\nwolf = 5":                           "line 3: game.monsters.wolf: want a table",
		"[game.delays]\n1 = '1s'\n2 = '1h'":                             "line 3: game.delays.2: want a duration",
		"[game.delays]\nfirst = '1s'":                                   "line 2: game.delays.first: want a key that fits int",
		"[game]\ncorner = [\n1,\n300]":                                  "line 4: game.corner[1]: want a whole number that fits uint8",
		"[game]\ncorner = [1, 2, 3]":                                    "line 2: game.corner: want a list of at most 2 values",
		"[game]\nhosts = [\n'nowhere']":                                 "line 3: game.hosts[0]: want",
	} {
		target, _, err := loadTables(t, text)
		expect.Error(t, err, want)
		expect.Equal(t, target, new(tables))
	}
}

func TestDecode_NestedSecretAndRestartTagsApply(t *testing.T) {
	_, _, err := loadTables(t, "game.accounts = [{password = 12345}]")
	expect.Error(t, err, "got (secret)")

	_, c, err := loadTables(t, "game.accounts = [{password = 'hunter2'}]")
	expect.NoError(t, err)
	c.AllowLive("game")
	printed, redactedKeys, err := c.TOML(false)
	expect.NoError(t, err)
	expect.True(t, !strings.Contains(printed, "hunter2"), "the password is printed:\n%s", printed)
	expect.Equal(t, redactedKeys, []string{"game.accounts"})
	for _, description := range c.Describe() {
		expect.Equal(t, description.Live, description.Key != "game.accounts")
		expect.Equal(t, description.Value == "(secret)", description.Key == "game.accounts")
	}
}

func FuzzDecode_AcceptedConfigPrintsAndLoadsAgain(f *testing.F) {
	f.Add(validTables)
	f.Add("[[game.waves]]\n[[game.waves.attacks]]\ncooldown = 1")
	f.Fuzz(func(t *testing.T, text string) {
		_, c, err := loadTables(t, text)
		if err != nil {
			return
		}
		printed, _, err := c.TOML(true)
		expect.NoError(t, err)
		_, _, err = loadTables(t, printed)
		expect.NoError(t, err)
	})
}
