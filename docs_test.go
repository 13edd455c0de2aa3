package throng_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/expect"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r", "")
}

var codeBlocks = regexp.MustCompile("(?s)```.*?```")

// listAnchors returns the anchors that GitHub gives a page's headings.
func listAnchors(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(codeBlocks.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestDocs_LinksLeadToExistingFilesAndHeadings(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	expect.NoError(t, err)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		prose := regexp.MustCompile("`[^`]*`").ReplaceAllString(codeBlocks.ReplaceAllString(readFile(t, page), ""), "")
		for _, link := range regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`).FindAllStringSubmatch(prose, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(listAnchors(readFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}
