// Package suggest finds the closest match for a misspelled name.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice with the smallest edit distance from typo, ignoring case.
func Nearest(typo string, choices []string) (nearest string) {
	const maxLength = 200 // the cost of a comparison grows with the product of the lengths
	typo = strings.ToLower(typo[:min(len(typo), maxLength)])
	best := 0
	for i, choice := range choices {
		if d := levenshtein.ComputeDistance(typo, strings.ToLower(choice)); i == 0 || d < best {
			nearest, best = choice, d
		}
	}
	return nearest
}

// Hint returns a "did you mean" suffix for an error message, or "" if there are no choices.
func Hint(typo string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", Nearest(typo, choices))
}
