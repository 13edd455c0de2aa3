package net

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// Config is the [net] section of the config file.
type Config struct {
	Listen            string        `toml:"listen" doc:"Address for players. Use \":7777\" to accept other hosts."`
	Origins           []string      `toml:"origins" doc:"Web origins besides the server's own whose pages may connect, such as \"https://play.example.com\"; \"*\" allows any."`
	Proxies           []string      `toml:"proxies" doc:"Networks of your reverse proxies, such as \"127.0.0.1/32\". Their X-Forwarded-For header gives a player's address, and nobody else's does."`
	TLSCert           string        `toml:"tls_cert" doc:"PEM certificate file. With tls_key, players connect by wss://. Both are read again whenever they change."`
	TLSKey            string        `toml:"tls_key" doc:"PEM private key file."`
	MaxConnections    int           `toml:"max_connections" min:"1" max:"1000000" doc:"The most connections at once, HTTP ones included. A lower limit on open files takes precedence."`
	MaxPerAddress     int           `toml:"max_per_address" min:"1" max:"1000000" doc:"The most connections from one IPv4 address or IPv6 /64. Direct connections from this machine are exempt."`
	MaxMessageBytes   int           `toml:"max_message_bytes" min:"512" max:"1048576" doc:"The largest message that a client may send."`
	MessagesPerSecond int           `toml:"messages_per_second" min:"1" max:"100000" doc:"The most WebSocket frames that a client may send, in bursts of up to two seconds' worth."`
	SendBufferBytes   int           `toml:"send_buffer_bytes" min:"4096" max:"16777216" doc:"Kernel send buffer for each client, which bounds the backlog of a slow one."`
	HelloTimeout      time.Duration `toml:"hello_timeout" min:"10ms" max:"1m" doc:"Time allowed for the handshake, and then again for the first message."`
	IdleTimeout       time.Duration `toml:"idle_timeout" min:"30ms" max:"1h" doc:"A client that sends nothing for this long, and answers no ping, is closed."`
	StallTimeout      time.Duration `toml:"stall_timeout" min:"10ms" max:"1h" doc:"A client that reads nothing for this long is closed."`
	Writers           int           `toml:"writers" min:"0" max:"256" doc:"Goroutines that write to sockets; 0 means one for every two cores."`

	// Page, if not nil, handles every path except /ws and /healthz. It is not a config key.
	Page http.Handler
}

// DefaultConfig returns the default settings, which listen on loopback only.
func DefaultConfig() Config {
	return Config{
		Listen: "127.0.0.1:7777", Origins: []string{}, Proxies: []string{},
		MaxConnections: 100_000, MaxPerAddress: 256,
		MaxMessageBytes: 8 << 10, MessagesPerSecond: 100, SendBufferBytes: 32 << 10,
		HelloTimeout: 4 * time.Second, IdleTimeout: time.Minute, StallTimeout: 30 * time.Second,
	}
}

// Validate checks the constraints that the min and max tags cannot express.
func (c *Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("listen: want host:port, such as \"127.0.0.1:7777\", got %q", c.Listen)
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return errors.New("tls_cert: set both tls_cert and tls_key, or neither")
	}
	if _, err := parseProxies(c.Proxies); err != nil {
		return fmt.Errorf("proxies: want networks, such as \"10.0.0.0/8\" or \"10.0.0.5/32\": %w", err)
	}
	for _, origin := range c.Origins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host) {
			return fmt.Errorf("origins: want a scheme and host with no path, such as \"https://play.example.com\", got %q", origin)
		}
	}
	return nil
}
