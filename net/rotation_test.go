package net_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/net/wire"
	"github.com/throng-go/throng/throngtest"
)

// A signer is one key of a login service.
type signer struct {
	id     string
	method jwt.SigningMethod
	key    any
	public ed25519.PublicKey
}

func newSigner(id string) signer {
	public, private, _ := ed25519.GenerateKey(nil)
	return signer{id, jwt.SigningMethodEdDSA, private, public}
}

func (s signer) signToken(t *testing.T, audience ...string) string {
	claims := jwt.RegisteredClaims{Subject: rand.Text(), Audience: audience, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token := jwt.NewWithClaims(s.method, claims)
	token.Header["kid"] = s.id
	signed, err := token.SignedString(s.key)
	expect.NoError(t, err)
	return signed
}

func (s signer) encodePEM() string {
	der, _ := x509.MarshalPKIXPublicKey(s.public)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func (s signer) encodeJWKS() string {
	return fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q}]}`, s.id, base64.RawURLEncoding.EncodeToString(s.public))
}

// tryLogin returns the close code that token is refused with, or 0.
func tryLogin(t *testing.T, url, token string) int {
	t.Helper()
	c, err := client.Dial(t.Context(), url, client.Options{Token: token})
	if err == nil {
		c.Close()
	}
	expect.True(t, err == nil || getCloseCode(err) != 0, "the login failed with no close code: %v", err)
	return getCloseCode(err)
}

func writeFile(t *testing.T, path, text string) string {
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAudience_IsRefusedUnlessConfigured(t *testing.T) {
	log, key := new(logBuffer), newSigner("a")
	keyFile := throng.Set("login.public_key_file=" + writeFile(t, filepath.Join(t.TempDir(), "key"), key.encodePEM()))
	url := startServer(t, keyFile, log.makeOption()).URL
	expect.Equal(t, tryLogin(t, url, key.signToken(t, "billing")), wire.CloseBadToken)
	expect.Equal(t, tryLogin(t, url, key.signToken(t, "billing", "mail")), wire.CloseBadToken)
	expect.Equal(t, tryLogin(t, url, key.signToken(t)), 0)
	expect.Contains(t, log.String(), "login.audience", "billing")
	url = throngtest.Serve(t, keyFile, throng.Set("login.audience=billing")).URL
	expect.Equal(t, tryLogin(t, url, key.signToken(t, "billing")), 0)
}

func TestRotation_LoginKeyFiles(t *testing.T) {
	newSecret := func(id string) signer {
		return signer{id: id, method: jwt.SigningMethodHS256, key: []byte(strings.Repeat(id, 40))}
	}
	for name, c := range map[string]struct {
		setting string
		create  func(id string) signer
		encode  func(signer) string
	}{
		"PEM":    {"public_key_file", newSigner, signer.encodePEM},
		"JWKS":   {"public_key_file", newSigner, signer.encodeJWKS},
		"secret": {"secret_file", newSecret, func(s signer) string { return string(s.key.([]byte)) }},
	} {
		t.Run(name, func(t *testing.T) {
			log, first, second, third := new(logBuffer), c.create("a"), c.create("b"), c.create("c")
			path := writeFile(t, filepath.Join(t.TempDir(), "key"), c.encode(first))
			server := startServer(t, throng.Set("login."+c.setting+"="+path), log.makeOption())
			connected := dial(t, server.URL, client.Options{Token: first.signToken(t)})

			writeFile(t, path, c.encode(second))
			_, err := server.Reload()
			expect.NoError(t, err)
			expect.Equal(t, tryLogin(t, server.URL, second.signToken(t)), 0)
			expect.Equal(t, tryLogin(t, server.URL, first.signToken(t)), wire.CloseBadToken)

			complete := c.encode(third)
			writeFile(t, path, complete[:len(complete)/2])
			log.waitForText(t, "previous ones stay in use")
			expect.Equal(t, tryLogin(t, server.URL, second.signToken(t)), 0)

			writeFile(t, path, complete)
			expect.WaitUntil(t, "the third key is accepted", func() bool { return tryLogin(t, server.URL, third.signToken(t)) == 0 })
			mustRunCommand(t, connected, "still connected")
		})
	}
}

// writeCertificate creates a directory with cert.pem and key.pem.
func writeCertificate(t *testing.T, serial int64) (directory string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	expect.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	expect.NoError(t, err)
	directory = t.TempDir()
	writeFile(t, filepath.Join(directory, "cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	writeFile(t, filepath.Join(directory, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return directory
}

func TestRotation_TLSCertificate(t *testing.T) {
	log, link := new(logBuffer), filepath.Join(t.TempDir(), "current")
	swapLink := func(target string) {
		if err := os.Symlink(target, link+".new"); err != nil {
			t.Skipf("cannot create a symbolic link: %v", err)
		}
		expect.NoError(t, os.Rename(link+".new", link))
	}
	swapLink(writeCertificate(t, 1))
	certificatePath := filepath.Join(link, "cert.pem")
	server := startServer(t, log.makeOption(), throng.Set("net.tls_cert="+certificatePath, "net.tls_key="+filepath.Join(link, "key.pem")))
	getSerial := func() int64 {
		conn, err := tls.Dial("tcp", getHost(server.URL), &tls.Config{InsecureSkipVerify: true})
		expect.NoError(t, err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
	}

	swapLink(writeCertificate(t, 2))
	_, err := server.Reload()
	expect.NoError(t, err)
	expect.Equal(t, getSerial(), 2)
	swapLink(writeCertificate(t, 3))
	expect.WaitUntil(t, "the third certificate is served", func() bool { return getSerial() == 3 })

	other, err := os.ReadFile(filepath.Join(writeCertificate(t, 4), "cert.pem"))
	expect.NoError(t, err)
	writeFile(t, certificatePath, string(other))
	log.waitForText(t, "private key does not match")
	truncatedChain := writeCertificate(t, 5)
	leaf, err := os.ReadFile(filepath.Join(truncatedChain, "cert.pem"))
	expect.NoError(t, err)
	writeFile(t, filepath.Join(truncatedChain, "cert.pem"), string(leaf)+string(other[:100]))
	swapLink(truncatedChain)
	log.waitForText(t, "whole PEM blocks")
	expect.Equal(t, getSerial(), 3)
}

// A jwksServer is a login service's key endpoint.
type jwksServer struct {
	url        string
	handler    atomic.Pointer[http.HandlerFunc]
	fetchCount atomic.Int32
}

func startJWKSServer(t *testing.T, body string) *jwksServer {
	s := new(jwksServer)
	s.setBody(body)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.fetchCount.Add(1)
		(*s.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/keys?secret=hunter2"
	return s
}

func (s *jwksServer) setHandler(handler http.HandlerFunc) { s.handler.Store(&handler) }

func (s *jwksServer) setBody(body string) {
	s.setHandler(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func TestJWKS_UnknownKeyIDCausesLimitedFetches(t *testing.T) {
	log, first, second, unknown := new(logBuffer), newSigner("a"), newSigner("b"), newSigner("c")
	keys := startJWKSServer(t, first.encodeJWKS())
	url := startServer(t, log.makeOption(), throng.Set("login.jwks_url="+keys.url)).URL
	log.waitForText(t, "fetched new keys")

	// While the fetch is blocked, other logins go on and this client's commands wait.
	release := make(chan struct{})
	keys.setHandler(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		_, _ = io.WriteString(w, second.encodeJWKS())
	})
	waiting := mustDialRaw(t, url)
	waiting.send(encodeMessage("hello", map[string]any{"version": 1, "token": second.signToken(t)}), encodeMessage("paint", map[string]any{"text": "early"}))
	expect.WaitUntil(t, "the second fetch starts", func() bool { return keys.fetchCount.Load() == 2 })
	code := tryLogin(t, url, first.signToken(t))
	close(release)
	expect.Equal(t, code, 0)
	expect.Contains(t, string(waiting.readFrame(ws.OpBinary)), "welcome")
	expect.Contains(t, string(waiting.readFrame(ws.OpBinary)), "early")

	expect.Equal(t, tryLogin(t, url, first.signToken(t)), wire.CloseBadToken)
	for attempt := 0; tryLogin(t, url, unknown.signToken(t)) != wire.CloseTryLater; attempt++ {
		expect.True(t, attempt < 20, "%d unknown key IDs each caused a fetch", attempt)
	}
	expect.Equal(t, tryLogin(t, url, second.signToken(t)), 0)
}

func TestJWKS_RefreshKeepsKeysAfterAFailure(t *testing.T) {
	log, first, second := new(logBuffer), newSigner("a"), newSigner("a") // the same kid, so only a refresh finds the second
	keys := startJWKSServer(t, "<html>")
	server := startServer(t, log.makeOption(), throng.Set("login.jwks_url="+keys.url, "login.jwks_refresh=1s"))
	expect.Equal(t, tryLogin(t, server.URL, first.signToken(t)), wire.CloseTryLater)
	keys.setBody(first.encodeJWKS())
	log.waitForText(t, "fetched new keys")

	for reason, handler := range map[string]http.HandlerFunc{
		"status 404": http.NotFound,
		"over 1 MB": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, second.encodeJWKS()+strings.Repeat(" ", 1<<20))
		},
		"no usable":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"keys": []}`) },
		"5 redirects": http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		"not https":   http.RedirectHandler("ftp://127.0.0.1/keys", http.StatusFound).ServeHTTP,
	} {
		keys.setHandler(handler)
		_, err := server.Reload()
		expect.NoError(t, err)
		expect.Contains(t, log.String(), reason)
		expect.Equal(t, tryLogin(t, server.URL, first.signToken(t)), 0)
	}
	keys.setBody(second.encodeJWKS())
	expect.WaitUntil(t, "the second key is accepted", func() bool { return tryLogin(t, server.URL, second.signToken(t)) == 0 })
	expect.True(t, !strings.Contains(log.String(), "hunter2"), "the log has the URL's query:\n%s", log)
}
