package auth

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/throng-go/throng/internal/credential"
)

// Config is the [login] section of the config file. It names files and holds no
// secret, so it is safe to print.
type Config struct {
	PublicKeyFile    string        `toml:"public_key_file" doc:"PEM or JWKS file with your login service's public keys or certificates. Each key fixes its algorithm. The file is read again whenever it changes."`
	JWKSURL          string        `toml:"jwks_url" doc:"Or else the https URL of the service's JWKS."`
	JWKSRefresh      time.Duration `toml:"jwks_refresh" min:"1s" max:"24h" doc:"Time between fetches of jwks_url. A token with an unknown kid also causes one."`
	SecretFile       string        `toml:"secret_file" doc:"Or else a file with the secret that the service signs with by HS256: one line of at least 32 bytes."`
	Issuer           string        `toml:"issuer" doc:"If set, an account's token must have this iss."`
	Audience         string        `toml:"audience" doc:"If set, an account's token must have this aud. If not, a token that has an aud is refused."`
	AlsoGuests       bool          `toml:"also_guests" doc:"Let guests in even with a key or secret. With neither, everyone is a guest."`
	NewGuestsPerHour int           `toml:"new_guests_per_hour" min:"1" max:"100000000" doc:"The most new guests from one IPv4 address or IPv6 /64, who may all come at once. Direct connections from this machine are exempt."`
	PerSecond        int           `toml:"per_second" min:"1" max:"1000000" doc:"The most logins in a second, and the most logouts. The rest wait, and a busy server takes down to 40% of this, so that a rush makes no tick late."`
	ResumeGrace      time.Duration `toml:"resume_grace" min:"0s" max:"1h" doc:"How long an avatar stays in the world for a client that has dropped."`
}

// DefaultConfig returns the default settings, which have no login service.
func DefaultConfig() Config {
	return Config{JWKSRefresh: 5 * time.Minute, NewGuestsPerHour: 1000, PerSecond: 1500, ResumeGrace: 30 * time.Second}
}

// Validate checks the settings and reads the key files. It does not fetch jwks_url.
func (c *Config) Validate() error {
	_, err := c.openKeySource(slog.New(slog.DiscardHandler))
	return err
}

// openKeySource returns nil if there is no login service.
func (c *Config) openKeySource(log *slog.Logger) (keySource, error) {
	switch {
	case c.PublicKeyFile != "" && c.SecretFile != "":
		return nil, errors.New("secret_file: set public_key_file or secret_file, not both")
	case c.JWKSURL != "" && (c.PublicKeyFile != "" || c.SecretFile != ""):
		return nil, errors.New("jwks_url: set a key file or jwks_url, not both")
	case c.JWKSURL != "":
		return newRemoteKeys(c.JWKSURL, c.JWKSRefresh, log)
	case strings.Contains(c.PublicKeyFile, "://"):
		return nil, errors.New("public_key_file: want a file; a URL goes in login.jwks_url")
	case c.PublicKeyFile != "":
		return credential.Load("public_key_file", log, parsePublicKeys, c.PublicKeyFile)
	case c.SecretFile != "":
		return credential.Load("secret_file", log, parseSecret, c.SecretFile)
	case c.Issuer != "":
		return nil, fmt.Errorf("issuer: %w", errNoKey)
	case c.Audience != "":
		return nil, fmt.Errorf("audience: %w", errNoKey)
	default:
		return nil, nil
	}
}

var errNoKey = errors.New("it needs public_key_file, jwks_url or secret_file, or everyone would be let in as a guest")
