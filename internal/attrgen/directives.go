package attrgen

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/throng-go/throng/internal/attrtag"
	"github.com/throng-go/throng/internal/suggest"
)

// A directive is a comment such as //attr:component 40.
type directive struct {
	at         token.Pos
	name, args string
}

var (
	directiveNames = []string{"component", "private", "tags"}
	// A space after the slashes is accepted, or such a directive would be silently ignored.
	directiveLine = regexp.MustCompile(`^// ?attr:(\w+)\s*(.*?)\s*(//.*)?$`)
	tagName       = regexp.MustCompile(`^[a-z][a-zA-Z0-9_]*$`)
)

func findDirectives(groups ...*ast.CommentGroup) (found []directive) {
	for _, group := range groups {
		if group == nil {
			continue
		}
		for _, comment := range group.List {
			if match := directiveLine.FindStringSubmatch(comment.Text); match != nil {
				found = append(found, directive{comment.Pos(), match[1], match[2]})
			}
		}
	}
	return found
}

// scanTags finds the tags that the package declares, and reports directives that are not
// attached to a struct.
func (s *packageScanner) scanTags() {
	for _, file := range s.pkg.Syntax {
		for _, d := range findDirectives(file.Comments...) {
			switch {
			case d.name == "tags":
				s.declareTags(d)
			case !slices.Contains(directiveNames, d.name):
				s.add(d.at, "//attr:%s is not a directive%s", d.name, suggest.Hint(d.name, directiveNames))
			case !s.attachedDirectives[d.at]:
				s.add(d.at, "//attr:%s must stand right above a struct that embeds attr.Node", d.name)
			}
		}
	}
	slices.Sort(s.tags)
	s.tags = slices.Compact(s.tags)
}

func (s *packageScanner) declareTags(d directive) {
	for _, name := range attrtag.List(d.args) {
		switch {
		case slices.Contains(attrtag.BuiltIn, name):
			s.add(d.at, "tag %q is built in: leave it out of //attr:tags", name)
		case !tagName.MatchString(name):
			s.add(d.at, "tag %q must start with a lower-case letter and hold only letters, digits and _", name)
		default:
			s.tags = append(s.tags, name)
		}
	}
}

// importedTags returns the tags declared by the packages that pkg imports. It
// reads their source, so the order in which packages are generated does not matter.
func importedTags(pkg *packages.Package) (tags []string) {
	for _, dependency := range pkg.Imports {
		if dependency.Module == nil { // the standard library
			continue
		}
		for _, name := range dependency.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if err != nil {
				continue
			}
			for _, d := range findDirectives(file.Comments...) {
				if d.name == "tags" {
					tags = append(tags, attrtag.List(d.args)...)
				}
			}
		}
	}
	slices.Sort(tags)
	return tags
}
