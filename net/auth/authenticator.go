// Package auth authenticates login tokens. A token identifies either an account of the
// game's own login service or a guest. The package does not depend on client sockets or on a
// world.
package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/net/wire"
)

const (
	// MaxAccountBytes is the maximum length of the subject in an account's token.
	MaxAccountBytes = 255
	// clockSkew is how far ahead of ours a login service's clock may be.
	clockSkew = time.Minute
)

// An Identity is an authenticated player.
type Identity struct {
	// ID is "account:" and the token's subject, or "guest:" and random text, so
	// neither kind can claim the other's player.
	ID         string
	Account    string // the token's subject; empty for a guest
	IsNewGuest bool   // the guest was created by this login, so the store has no record of it
	Token      string // logs the same player in again
}

// An Authenticator verifies tokens, and issues those of guests. It is safe for concurrent
// use.
type Authenticator struct {
	guestSecret     []byte
	guestTokenTTL   time.Duration
	guestVerifier   *tokenVerifier // nil if guests are off
	accountVerifier *tokenVerifier // nil with no login service
	newGuestLimiter *networkRateLimiter
	keys            keySource   // nil with no login service
	remoteKeys      *remoteKeys // keys, if they are from jwks_url
	log             *slog.Logger
	audienceLog     rate.Sometimes
}

// NewAuthenticator reads the login service's keys. guestSecret signs guests' tokens, which
// are valid for guestTokenTTL. Each login of a guest issues a new one.
func NewAuthenticator(config Config, guestSecret []byte, guestTokenTTL time.Duration, log *slog.Logger) (*Authenticator, error) {
	keys, err := config.openKeySource(log)
	if err != nil {
		return nil, fmt.Errorf("login.%w", err)
	}
	a := &Authenticator{
		guestSecret: guestSecret, guestTokenTTL: guestTokenTTL, newGuestLimiter: newNetworkRateLimiter(config.NewGuestsPerHour),
		keys: keys, log: log, audienceLog: rate.Sometimes{Interval: time.Minute},
	}
	a.remoteKeys, _ = keys.(*remoteKeys)
	if keys == nil || config.AlsoGuests {
		guestKeys := newSecretKeyring(guestSecret)
		a.guestVerifier = newTokenVerifier(func() keyring { return guestKeys }, "", "")
	}
	if keys != nil {
		a.accountVerifier = newTokenVerifier(keys.Value, config.Issuer, config.Audience)
	}
	return a, nil
}

// ReloadKeys reads or fetches the login service's keys now. If that fails, it logs why
// and keeps the previous keys.
func (a *Authenticator) ReloadKeys() {
	if a.keys != nil {
		a.keys.Reload()
	}
}

// WatchKeys keeps the login service's keys current, until stop is called.
func (a *Authenticator) WatchKeys() (stop func()) {
	if a.keys == nil {
		return func() {}
	}
	return a.keys.Watch()
}

// NeedsFetch reports whether Authenticate would block to fetch token's key from
// login.jwks_url.
func (a *Authenticator) NeedsFetch(token string) bool {
	return a.remoteKeys != nil && a.remoteKeys.lacksKeyFor(token)
}

// Authenticate returns the identity in token, or a new guest if token is empty. from is the
// client's address, or zero for a client inside this process. The error is a
// *wire.CloseError to send to the client.
func (a *Authenticator) Authenticate(token string, from netip.Addr) (Identity, error) {
	if token == "" {
		return a.createGuest(from)
	}
	var err error
	if a.guestVerifier != nil {
		var guest string
		if guest, err = a.guestVerifier.verify(token); err == nil {
			return a.issueGuestToken(guest, false)
		}
		if a.accountVerifier == nil || !errors.Is(err, jwt.ErrTokenSignatureInvalid) {
			return Identity{}, wire.Closef(wire.CloseBadToken, "send no token to play as a new guest: %v", err)
		}
	}
	return a.authenticateAccount(token)
}

func (a *Authenticator) authenticateAccount(token string) (Identity, error) {
	if a.remoteKeys != nil && !a.remoteKeys.fetchKeyFor(token) {
		return Identity{}, wire.Closef(wire.CloseTryLater, "the server does not have the key of your token, and cannot fetch it now: try again later")
	}
	account, err := a.accountVerifier.verify(token)
	if unexpected, ok := errors.AsType[*audienceError](err); ok {
		a.audienceLog.Do(func() {
			a.log.Warn("refused a token that has an aud claim: if that names this game, set login.audience to it", "aud", unexpected.audience)
		})
	}
	if err != nil {
		return Identity{}, wire.Closef(wire.CloseBadToken, "get a new token from the login service: %v", err)
	}
	// Return the same token: issuing a new one would extend the expiry that the login
	// service set.
	return Identity{ID: "account:" + account, Account: account, Token: token}, nil
}

func (a *Authenticator) createGuest(from netip.Addr) (Identity, error) {
	switch {
	case a.guestVerifier == nil:
		return Identity{}, wire.Closef(wire.CloseBadToken, "this server takes no guests: send a token from the game's login service")
	case !a.newGuestLimiter.allow(from, time.Now()):
		return Identity{}, wire.Closef(wire.CloseTryLater, "too many new guests from your address: login.new_guests_per_hour is %d", a.newGuestLimiter.perHour)
	}
	return a.issueGuestToken(rand.Text(), true)
}

func (a *Authenticator) issueGuestToken(guest string, isNew bool) (Identity, error) {
	claims := jwt.RegisteredClaims{Subject: guest, ExpiresAt: jwt.NewNumericDate(time.Now().Add(a.guestTokenTTL))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(a.guestSecret)
	if err != nil {
		return Identity{}, wire.Closef(wire.CloseServerError, "the server could not issue a token")
	}
	return Identity{ID: "guest:" + guest, IsNewGuest: isNew, Token: token}, nil
}
