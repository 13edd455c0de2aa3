package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/throng-go/throng/internal/suggest"
)

// MaxFileBytes is the maximum size of a scenario file.
const MaxFileBytes = 64 << 10

// A duration is a struct because the TOML library would accept a bare number for an integer
// type.
type duration struct{ time.Duration }

func (d *duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil {
		return fmt.Errorf(`want a duration such as "90s" or "1h30m", not %.40q`, text)
	}
	return nil
}

func decode(path string, text []byte, f *file) error {
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(f)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := strings.Join(unknown.Errors[0].Key(), ".")
		return fmt.Errorf("%s, line %d: unknown key %.80q%s", path, line, key, suggestKey(key))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		source := strings.TrimSpace(strings.Split(string(text), "\n")[line-1])
		return fmt.Errorf("%s, line %d: %s, in %.80q", path, line, describeError(bad), source)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", path, describeError(err))
	}
	return nil
}

// describeError replaces the Go type names in a TOML library error with the file format's
// terms.
func describeError(err error) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	for _, want := range [][2]string{
		{"Min *float64", "bounds such as { max = 250 }"}, {"[]struct", "[[double brackets]] around the heading"},
		{"struct {", "a table under a [heading]"}, {"map[string]", "a table under a [heading]"},
		{"scenario.duration", `a duration such as "90s"`}, {"float64", "a number"}, {"type int", "a whole number"}, {"type string", "a string in quotes"},
	} {
		if strings.Contains(message, want[0]) {
			return "want " + want[1]
		}
	}
	return message
}

// suggestKey returns a hint for an unknown key. It prefers a top-level key of the same name,
// since such a key is easily written under the wrong heading.
func suggestKey(typo string) string {
	choices := listKeys("", reflect.TypeFor[file]())
	last := typo[strings.LastIndexByte(typo, '.')+1:]
	if slices.Contains(choices, last) {
		return fmt.Sprintf("; %s goes above the first heading", last)
	}
	if strings.HasPrefix(typo, "thresholds.") {
		return "; a threshold has min or max"
	}
	return suggest.Hint(typo, choices)
}

func listKeys(prefix string, t reflect.Type) (all []string) {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[duration]() {
		return nil
	}
	for field := range t.Fields() {
		key := prefix + field.Tag.Get("toml")
		all = append(append(all, key), listKeys(key+".", field.Type)...)
	}
	return all
}
