// Package attrtag reads `attr:"..."` struct tags, for attrgen and attr alike.
package attrtag

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxNumber is the highest field or component number.
const MaxNumber = 65535

// BuiltIn lists the tags that need no declaration.
var BuiltIn = []string{"owner", "team", "server", "layer1", "layer2", "transient"}

// Field splits a field's tag, such as "5,owner,bag", into its number and tags.
func Field(text string) (number int, tags []string, err error) {
	first, rest, _ := strings.Cut(text, ",")
	number, err = Number(first)
	return number, List(rest), err
}

// Number reads a field or component number.
func Number(text string) (int, error) {
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < 1 || number > MaxNumber {
		return 0, fmt.Errorf("want a number from 1 to %d, got %q", MaxNumber, text)
	}
	return number, nil
}

// List splits tag names at commas and spaces.
func List(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
