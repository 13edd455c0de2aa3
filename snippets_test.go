package throng_test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

const convention = `Every Go snippet in README.md and docs/*.md must stand in a Go file of a package that has tests.
Copy it from there, or add a test that runs it to examples/guide/<page>_test.go. Spacing does not count.
The file may have more lines only where the snippet has a blank line.`

// normalize returns the lines that are not blank, each with single spaces and between line ends.
func normalize(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

// countFound returns how many of a snippet's first paragraphs are in a file, in order.
func countFound(paragraphs []string, file string) int {
	for i, paragraph := range paragraphs {
		_, rest, found := strings.Cut(file, normalize(paragraph))
		if !found {
			return i
		}
		file = "\n" + rest
	}
	return len(paragraphs)
}

func readTestedFiles(t *testing.T) (files []string) {
	expect.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		sources, err := filepath.Glob(filepath.Join(path, "*.go"))
		if slices.ContainsFunc(sources, func(source string) bool { return strings.HasSuffix(source, "_test.go") }) {
			for _, source := range sources {
				files = append(files, normalize(readFile(t, source)))
			}
		}
		return err
	}))
	return files
}

func TestDocs_EveryGoSnippetIsTestedCode(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	expect.NoError(t, err)
	files, snippets := readTestedFiles(t), 0
	for _, page := range append(pages, "README.md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readFile(t, page), -1) {
			snippet, best := strings.Split(block[1], "\n\n"), 0
			for _, file := range files {
				best = max(best, countFound(snippet, file))
			}
			snippets++
			if best < len(snippet) {
				t.Errorf("%s: no file has the snippet as far as this paragraph:\n%s", page, snippet[best])
			}
		}
	}
	expect.True(t, snippets > 0 && !t.Failed(), "%s", convention)
}
