// Package cluster connects a world to its gateways and instance hosts over NATS.
//
// NATS may drop any message, and limits message size. A [Link] between two nodes therefore
// sequences, fragments and retransmits, and loses nothing unless the whole link fails. A
// [Stream] from the world to all gateways sequences and fragments, but only reports gaps. Worlds
// announce themselves, and every node follows the one that takes precedence.
package cluster

import (
	"errors"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throng-go/throng/net/auth"
)

// The roles of a process in a cluster.
const (
	World     = "world"
	Gateway   = "gateway"
	Instances = "instances"
)

// Config is the [cluster] section of the config file.
type Config struct {
	Role            string        `toml:"role" doc:"This process's part in a cluster: world, gateway or instances. Empty means that there is no cluster."`
	NATS            string        `toml:"nats" doc:"The NATS server, such as nats://127.0.0.1:4222, or several with commas between. tls:// requires TLS."`
	Name            string        `toml:"name" doc:"Keeps apart clusters that share NATS. Their subjects start with throng.NAME."`
	CredentialsFile string        `toml:"credentials_file" doc:"A NATS .creds file."`
	User            string        `toml:"user" doc:"Or else a NATS user."`
	PasswordFile    string        `toml:"password_file" doc:"A file with that user's password, or with no user a NATS token."`
	TLSCA           string        `toml:"tls_ca" doc:"PEM file with the authority that signed the NATS server's certificate, if this machine does not trust it already. It requires TLS."`
	TLSCert         string        `toml:"tls_cert" doc:"PEM certificate file, for a NATS server that checks its clients."`
	TLSKey          string        `toml:"tls_key" doc:"PEM private key file."`
	Timeout         time.Duration `toml:"timeout" min:"1s" max:"10m" doc:"A node that is silent for this long is gone."`
	OutageLimit     time.Duration `toml:"outage_limit" min:"1s" max:"1h" doc:"While NATS itself is out of reach, nodes wait this long for each other instead."`
	GatewayViews    bool          `toml:"gateway_views" doc:"In the world: let gateways keep their cameras' views, which spares the world that work. Gameplay then cannot read those views."`
}

// DefaultConfig returns the settings of a single process, with no cluster.
func DefaultConfig() Config {
	return Config{Name: "throng", Timeout: 5 * time.Second, OutageLimit: time.Minute}
}

var subjectToken = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// plainURL matches URLs in which the end of the password is unambiguous. Otherwise part of it
// could be parsed as the host, which error messages include.
var plainURL = regexp.MustCompile(`^(nats|tls|wss?)://([^@/?#]*@)?[^@/?#][^@]*$`)

// Validate checks the section. Its errors never include a URL, which may contain a password.
func (c *Config) Validate() error {
	switch {
	case !slices.Contains([]string{"", World, Gateway, Instances}, c.Role):
		return errors.New("role: want world, gateway or instances")
	case c.Role != "" && c.NATS == "":
		return errors.New("role: it needs a NATS server: give --nats, or set cluster.nats")
	case c.Role == "" && c.NATS != "":
		return errors.New("nats: it needs a role: give --role world, gateway or instances")
	case !subjectToken.MatchString(c.Name):
		return errors.New("name: want 1 to 64 letters, digits, - and _")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls_cert: set both tls_cert and tls_key, or neither")
	case c.User != "" && c.PasswordFile == "":
		return errors.New("user: it needs password_file")
	}
	for address := range strings.SplitSeq(c.NATS, ",") {
		address = strings.TrimSpace(address)
		if _, err := url.Parse(address); c.NATS != "" && (err != nil || !plainURL.MatchString(address)) {
			return errors.New("nats: want a URL that starts with nats: or tls:, with a host and port such as 127.0.0.1:4222, and signs in a password percent-encoded")
		}
	}
	return nil
}

func (c *Config) credentialOptions(log *slog.Logger) (options []nats.Option, err error) {
	if c.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(c.CredentialsFile))
	}
	if c.TLSCA != "" {
		options = append(options, nats.RootCAs(c.TLSCA))
	}
	if c.TLSCert != "" {
		options = append(options, nats.ClientCert(c.TLSCert, c.TLSKey))
	}
	if c.PasswordFile == "" {
		return options, nil
	}
	password, err := c.newPasswordReader(log)
	switch {
	case err != nil:
		return nil, err
	case c.User == "":
		return append(options, nats.TokenHandler(password)), nil
	default:
		return append(options, nats.UserInfoHandler(func() (string, string) { return c.User, password() })), nil
	}
}

// newPasswordReader returns a function that reads password_file for each reconnection, so
// that a rotated password needs no restart. If the file is unreadable, it returns the last password.
func (c *Config) newPasswordReader(log *slog.Logger) (func() string, error) {
	const key = "cluster.password_file"
	last, err := auth.ReadPassword(key, c.PasswordFile)
	return func() string {
		password, err := auth.ReadPassword(key, c.PasswordFile)
		if err != nil {
			log.Warn("using the last password for NATS", "error", err)
			return last
		}
		last = password
		return password
	}, err
}
