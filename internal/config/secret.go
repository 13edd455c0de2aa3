package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// Errors and values appear in the log and the inspector. This file redacts their passwords.

const secretPlaceholder = "(secret)"

// isSecret is also true for a table or list with a secret field in it.
func (s *setting) isSecret() bool {
	return s.tag.Get("secret") == "true" || hasNestedTag(s.value.Type(), "secret")
}

// redact replaces a secret's value, and truncates a URL that has a user or a query.
func (s *setting) redact(text string) string {
	switch {
	case s.isSecret():
		return secretPlaceholder
	case strings.ContainsAny(text, "@?"):
		return withoutPassword(text)
	}
	return text
}

var userInfoPattern = regexp.MustCompile(`[^\s'":]*:\S*@`)

// withoutPassword cuts text short at the start of a URL, and drops USER:PASSWORD@ from one with no scheme.
func withoutPassword(text string) string {
	if before, _, found := strings.Cut(text, "://"); found {
		text = before + "://..."
	}
	return userInfoPattern.ReplaceAllString(text, "...@")
}

// passwords finds a URL's password, or a NATS URL's user and password, or token.
var passwordPattern = regexp.MustCompile(`((?:nats|tls|wss?)://)[^@/?#]*@|(://[^:@/?#]*):[^@/?#]*(@)|([?&]\w*password=)[^&'"]*`)

// redactLine returns a setting's line of TOML with its secrets removed.
func (s *setting) redactLine(line string) string {
	if s.isSecret() {
		return "# " + s.name + " is secret.\n"
	}
	return passwordPattern.ReplaceAllString(line, "$1$2$3$4")
}

var leadingKey = regexp.MustCompile(`^[\w.-]+`)

// quoteLine quotes a line that does not parse, for an error. It includes the value only if the
// key names a non-secret number or boolean, since anything else may be a password.
func (c *Config) quoteLine(line string) string {
	key := leadingKey.FindString(line)
	name, plain := key[strings.LastIndexByte(key, '.')+1:], key == ""
	for _, s := range c.settings() {
		if s.name != name {
			continue
		}
		plain = !s.isSecret() && s.value.Kind() <= reflect.Float64
		if !plain {
			break
		}
	}
	if !plain {
		line = key + " ..."
	}
	return fmt.Sprintf("%.80q", withoutPassword(line))
}
