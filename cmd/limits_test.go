package cmd_test

import (
	"fmt"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/throng-go/throng/internal/expect"
)

// evalConstant evaluates a constant that is declared on one line of path. Durations are in
// seconds.
func evalConstant(t *testing.T, path, name string) string {
	source, err := os.ReadFile(path)
	expect.NoError(t, err)
	for _, line := range regexp.MustCompile(`(?m)^\s*(?:const )?([\w, ]+?) += ([^/\r\n]+)`).FindAllStringSubmatch(string(source), -1) {
		if i := slices.Index(strings.Split(line[1], ", "), name); i >= 0 {
			result, err := types.Eval(token.NewFileSet(), nil, 0, strings.ReplaceAll(strings.Split(line[2], ", ")[i], "time.Second", "1"))
			expect.NoError(t, err)
			return result.Value.String()
		}
	}
	return "not in " + path
}

func lookupSetting(config any, key string) string {
	for name := range strings.SplitSeq(key, ".") {
		table, _ := config.(map[string]any)
		config = table[name]
	}
	if length, err := time.ParseDuration(fmt.Sprint(config)); err == nil {
		config = int(length.Seconds())
	}
	return fmt.Sprint(config)
}

func TestDocs_LimitsPageMatchesTheCode(t *testing.T) {
	page, err := os.ReadFile("../docs/limits.md")
	expect.NoError(t, err)
	var config map[string]any
	expect.NoError(t, toml.Unmarshal([]byte(runCommand(t, "server check")), &config))

	rows := regexp.MustCompile("(?m)^\\| [^|]+ \\| ([\\d,]+) ?(\\w*) \\| \\[?`([\\w.]+)`(?:\\]\\((.+?)\\))?").FindAllStringSubmatch(string(page), -1)
	expect.Equal(t, len(rows), strings.Count(string(page), "\n| ")-strings.Count(string(page), "\n| What "))
	for _, row := range rows {
		number, err := strconv.Atoi(strings.ReplaceAll(row[1], ",", ""))
		expect.NoError(t, err)
		stated, name, actual := number*map[string]int{"": 1, "s": 1, "h": 3600, "KB": 1 << 10, "MB": 1 << 20}[row[2]], row[3], lookupSetting(config, row[3])
		if row[4] != "" {
			actual = evalConstant(t, "../docs/"+row[4], name)
		}
		if strconv.Itoa(stated) != actual {
			t.Errorf("docs/limits.md says that %s is %d, but it is %s", name, stated, actual)
		}
	}
}
