package throng

import (
	"slices"
	"sync"
	"time"

	"github.com/throng-go/throng/net"
	"github.com/throng-go/throng/net/auth"
)

// A credentialSet holds the reload functions of a process's login keys, TLS certificate and
// admin token. Each credential also watches its own files; the set lets a config reload refresh
// them all at once.
type credentialSet struct {
	authenticator *auth.Authenticator // nil on a gateway or a host

	mutex     sync.Mutex
	reloaders []func()
}

func (c *credentialSet) register(reload func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.reloaders = append(c.reloaders, reload)
}

// reloadAll reads every credential now. Each logs its own outcome.
func (c *credentialSet) reloadAll() {
	c.mutex.Lock()
	reloaders := slices.Clone(c.reloaders)
	c.mutex.Unlock()
	var running sync.WaitGroup
	for _, reload := range reloaders {
		running.Go(reload) // a slow login.jwks_url must not delay the others
	}
	running.Wait()
}

func (p *serverConfig) newAuthenticator(guestSecret []byte, guestLifetime time.Duration) (*auth.Authenticator, error) {
	authenticator, err := auth.NewAuthenticator(p.login, guestSecret, guestLifetime, p.log)
	if err == nil {
		p.credentials.authenticator = authenticator
		p.credentials.register(authenticator.ReloadKeys)
	}
	return authenticator, err
}

func (p *serverConfig) listenForPlayers(acceptor net.Acceptor) (*net.Listener, error) {
	listener, err := net.Listen(p.net, acceptor, p.log)
	if err == nil {
		p.credentials.register(listener.ReloadCertificate)
	}
	return listener, err
}
