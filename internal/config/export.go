package config

import (
	"fmt"
	"strings"
)

// Assignments returns key=value, as Set accepts it, for each setting whose key starts with
// prefix.
func (c *Config) Assignments(prefix string) (assignments []string) {
	for key, s := range c.settings() {
		if strings.HasPrefix(key, prefix) {
			assignments = append(assignments, key+"="+s.format(s.value))
		}
	}
	return assignments
}

// SetAll calls Set for each assignment, and then Validate.
func (c *Config) SetAll(assignments []string) error {
	for _, assignment := range assignments {
		if err := c.Set(assignment); err != nil {
			return err
		}
	}
	return c.Validate()
}

// TOML returns every setting with its value and its doc tag, as Load reads them. Unless
// withSecrets is set it leaves out secrets and URLs' passwords, and lists their keys.
func (c *Config) TOML(withSecrets bool) (_ string, redactedKeys []string, _ error) {
	var text strings.Builder
	for _, s := range c.sections {
		fmt.Fprintf(&text, "\n[%s]\n", s.name)
		for _, setting := range s.settings {
			line, err := setting.encodeTOML()
			if err != nil {
				return "", nil, fmt.Errorf("%s.%s: %w", s.name, setting.name, err)
			}
			doc := setting.tag.Get("doc")
			if !setting.live {
				doc = strings.TrimSpace(doc + " (Needs a restart.)")
			}
			if doc != "" {
				fmt.Fprintf(&text, "# %s\n", strings.ReplaceAll(doc, "\n", "\n# "))
			}
			if public := setting.redactLine(string(line)); withSecrets || public == string(line) {
				text.Write(line)
			} else {
				text.WriteString(public)
				redactedKeys = append(redactedKeys, s.name+"."+setting.name)
			}
		}
	}
	return text.String(), redactedKeys, nil
}
