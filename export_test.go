package throng

import "github.com/throng-go/throng/internal/config"

// Defaults returns what the check command prints for a game, and its settings.
func Defaults(game Option) (toml string, settings []config.Description, err error) {
	p, err := newServerConfig((&gameFlags{base: []Option{game}}).options())
	if err != nil {
		return "", nil, err
	}
	toml, _, err = p.encodeTOML(false)
	return toml, p.settings.Describe(), err
}
