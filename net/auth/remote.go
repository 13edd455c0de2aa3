package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/throng-go/throng/internal/credential"
)

const (
	fetchTimeout       = 5 * time.Second
	fetchRetryInterval = 30 * time.Second
	maxRedirects       = 5
	// Anyone can send a token with an unknown kid, so the fetches that those cause are limited.
	onDemandInterval = 5 * time.Second
	onDemandBurst    = 2
)

// remoteKeys is the keySource for login.jwks_url. Its errors omit the URL, which may hold a password.
type remoteKeys struct {
	url      string
	interval time.Duration
	client   *http.Client
	log      *slog.Logger
	keys     atomic.Pointer[keyring] // empty until a fetch succeeds

	onDemand singleflight.Group
	limiter  *rate.Limiter

	mutex    sync.Mutex // serializes fetches, so that an older response cannot replace a newer one
	lastBody []byte
}

func newRemoteKeys(address string, interval time.Duration, log *slog.Logger) (*remoteKeys, error) {
	if parsed, err := url.Parse(address); err != nil || !isSecureURL(parsed) {
		return nil, errors.New("jwks_url: want an https URL, or an http one on loopback")
	}
	r := &remoteKeys{url: address, interval: interval, log: log, limiter: rate.NewLimiter(rate.Every(onDemandInterval), onDemandBurst)}
	r.keys.Store(new(keyring))
	r.client = &http.Client{
		Timeout:       fetchTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: checkRedirect,
	}
	return r, nil
}

// isSecureURL reports whether nobody on the network can alter a response from address.
func isSecureURL(address *url.URL) bool {
	return address.Hostname() != "" && (address.Scheme == "https" || address.Scheme == "http" && IsLoopbackHost(address.Hostname()))
}

func checkRedirect(next *http.Request, previous []*http.Request) error {
	if len(previous) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if next.URL.Scheme != "https" && (previous[0].URL.Scheme == "https" || !isSecureURL(next.URL)) {
		return errors.New("redirected to a URL that is not https")
	}
	return nil
}

// Value implements keySource.
func (r *remoteKeys) Value() keyring { return *r.keys.Load() }

// Reload implements keySource.
func (r *remoteKeys) Reload() { _ = r.refresh(context.Background()) } // it logs the error

// Watch implements keySource.
func (r *remoteKeys) Watch() (stop func()) {
	return credential.Repeat(func(ctx context.Context) time.Duration {
		if r.refresh(ctx) != nil {
			return min(r.interval, fetchRetryInterval)
		}
		return r.interval
	})
}

// lacksKeyFor reports whether a fetch could change the verdict on token.
func (r *remoteKeys) lacksKeyFor(token string) bool {
	parsed, _, err := jwt.NewParser().ParseUnverified(token, jwt.MapClaims{})
	if err != nil || parsed.Method == jwt.SigningMethodHS256 { // a guest's, since a JWKS has no secrets
		return false
	}
	keys, id := r.Value(), getKeyID(parsed)
	return len(keys) == 0 || id != "" && !keys.hasKeyID(id) && !keys.hasKeyID("")
}

// fetchKeyFor refreshes the keys if they lack token's, and reports whether they are now
// current enough to judge it. Concurrent callers share one fetch.
func (r *remoteKeys) fetchKeyFor(token string) bool {
	if !r.lacksKeyFor(token) {
		return true
	}
	_, err, _ := r.onDemand.Do("", func() (any, error) {
		if !r.limiter.Allow() {
			return nil, errors.New("the fetch rate limit is reached")
		}
		return nil, r.refresh(context.Background())
	})
	return err == nil || !r.lacksKeyFor(token) // another fetch may have just ended
}

func (r *remoteKeys) refresh(ctx context.Context) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	body, err := r.download(ctx)
	if err == nil {
		err = r.store(body)
	}
	if err != nil && ctx.Err() == nil {
		r.log.Error("cannot fetch login.jwks_url, so the previous keys stay in use", "key_count", len(r.Value()), "error", err)
	}
	return err
}

func (r *remoteKeys) store(body []byte) error {
	keys, err := parseJWKS(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return fmt.Errorf("the response %w", err)
	}
	r.keys.Store(&keys)
	if !bytes.Equal(body, r.lastBody) {
		r.log.Info("fetched new keys from login.jwks_url", "key_count", len(keys))
	}
	r.lastBody = body
	return nil
}

func (r *remoteKeys) download(ctx context.Context) ([]byte, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil) // newRemoteKeys has parsed the URL
	response, err := r.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the *url.Error around it has the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the response has status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, credential.MaxBytes+1))
	if len(body) > credential.MaxBytes {
		return nil, fmt.Errorf("the response is over %d MB", credential.MaxBytes>>20)
	}
	return body, err
}
