package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/text/encoding/unicode"

	"github.com/throng-go/throng/internal/expect"
)

const secret = "a secret of the login service, long enough"

var (
	guestSecret  = []byte("thirty-two bytes for the guests.")
	localAddress netip.Addr
)

func writeTempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "key")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func encodePublicPEM(t *testing.T, key crypto.Signer) string {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	expect.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func mustNewAuthenticator(t *testing.T, config Config) *Authenticator {
	t.Helper()
	config.NewGuestsPerHour = 3
	authenticator, err := NewAuthenticator(config, guestSecret, time.Hour, slog.New(slog.DiscardHandler))
	expect.NoError(t, err)
	return authenticator
}

// signToken returns a valid token for "ada", with the claims in changes replaced or, if nil,
// omitted.
func signToken(t *testing.T, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix(), "iss": "login"}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	expect.NoError(t, err)
	return token
}

func TestKeys_EachAcceptsOnlyItsOwnAlgorithm(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	p256, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	p521, _ := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	_, old, _ := ed25519.GenerateKey(nil)
	_, current, _ := ed25519.GenerateKey(nil)
	_, unknownKey, _ := ed25519.GenerateKey(nil)
	keys := encodePublicPEM(t, rsaKey) + encodePublicPEM(t, p256) + encodePublicPEM(t, p521) + encodePublicPEM(t, old) + "# since May\n" + encodePublicPEM(t, current)
	authenticator := mustNewAuthenticator(t, Config{PublicKeyFile: writeTempFile(t, "\ufeff"+strings.ReplaceAll(keys, "\n", "\r\n"))})
	for i, c := range []struct {
		method jwt.SigningMethod
		key    any
		valid  bool
	}{
		{jwt.SigningMethodRS256, rsaKey, true}, {jwt.SigningMethodES256, p256, true}, {jwt.SigningMethodES512, p521, true},
		{jwt.SigningMethodEdDSA, old, true}, {jwt.SigningMethodEdDSA, current, true}, {jwt.SigningMethodEdDSA, unknownKey, false},
		{jwt.SigningMethodRS512, rsaKey, false}, {jwt.SigningMethodPS256, rsaKey, false},
		{jwt.SigningMethodHS256, []byte(keys), false}, {jwt.SigningMethodHS256, []byte{}, false},
		{jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, false},
	} {
		identity, err := authenticator.Authenticate(signToken(t, c.method, c.key, nil), localAddress)
		expect.True(t, (err == nil) == c.valid && (identity.Account == "ada") == c.valid, "case %d, %s: got %+v, %v", i, c.method.Alg(), identity, err)
	}
}

func TestClaims_AreValidated(t *testing.T) {
	authenticator, now := mustNewAuthenticator(t, Config{SecretFile: writeTempFile(t, secret), Issuer: "login", Audience: "game", AlsoGuests: true}), time.Now()
	for _, c := range []struct {
		changes jwt.MapClaims
		want    string
	}{
		{nil, ""}, {jwt.MapClaims{"aud": []string{"shop", "game"}, "nbf": now.Add(20 * time.Second).Unix()}, ""},
		{jwt.MapClaims{"exp": nil}, "exp claim is required"}, {jwt.MapClaims{"exp": now.Add(-time.Second).Unix()}, "expired"},
		{jwt.MapClaims{"nbf": now.Add(time.Hour).Unix()}, "not valid yet"},
		{jwt.MapClaims{"iss": "other"}, "issuer"}, {jwt.MapClaims{"iss": nil}, "iss claim is required"},
		{jwt.MapClaims{"aud": "shop"}, "audience"}, {jwt.MapClaims{"aud": nil}, "aud claim is required"},
		{jwt.MapClaims{"sub": nil}, "sub must be"}, {jwt.MapClaims{"sub": "a\nb"}, "sub must be"}, {jwt.MapClaims{"sub": "a\xff"}, "sub must be"},
		{jwt.MapClaims{"sub": strings.Repeat("a", 256)}, "sub must be"},
	} {
		changes := jwt.MapClaims{"aud": "game"}
		maps.Copy(changes, c.changes)
		token := signToken(t, jwt.SigningMethodHS256, []byte(secret), changes)
		if identity, err := authenticator.Authenticate(token, localAddress); c.want == "" {
			expect.Equal(t, identity, Identity{ID: "account:ada", Account: "ada", Token: token})
		} else {
			expect.Error(t, err, c.want, "login service", "4001")
		}
	}
}

func TestIdentity_GuestsAndAccountsCannotImpersonateEachOther(t *testing.T) {
	config := Config{SecretFile: writeTempFile(t, secret), AlsoGuests: true}
	authenticator := mustNewAuthenticator(t, config)
	guest, err := authenticator.Authenticate("", localAddress)
	expect.NoError(t, err)
	again, err := authenticator.Authenticate(guest.Token, localAddress)
	expect.NoError(t, err)
	expect.Equal(t, again.ID, guest.ID)
	expect.Equal(t, again.Account, "")
	expect.Equal(t, again.IsNewGuest, false)
	expect.Equal(t, guest.IsNewGuest, true)
	for _, subject := range []string{guest.ID, strings.TrimPrefix(guest.ID, "guest:")} {
		account, err := authenticator.Authenticate(signToken(t, jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"sub": subject}), localAddress)
		expect.NoError(t, err)
		expect.Equal(t, account.ID, "account:"+subject)
	}
	forged, _ := authenticator.Authenticate(signToken(t, jwt.SigningMethodHS256, guestSecret, jwt.MapClaims{"sub": "account:ada"}), localAddress)
	expect.Equal(t, forged.ID, "guest:account:ada")
	expect.Equal(t, forged.Account, "")
	_, err = authenticator.Authenticate(signToken(t, jwt.SigningMethodHS256, guestSecret, jwt.MapClaims{"exp": 1}), localAddress)
	expect.Error(t, err, "new guest", "expired")

	config.AlsoGuests = false
	_, err = mustNewAuthenticator(t, config).Authenticate("", localAddress)
	expect.Error(t, err, "takes no guests")
	_, err = mustNewAuthenticator(t, config).Authenticate(guest.Token, localAddress)
	expect.Error(t, err, "signature is invalid")
}

func TestSecretFile_IgnoresEncodingAndLineEndings(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
	expect.NoError(t, err)
	for _, text := range []string{secret + "\n", secret + " \r\n\r\n", "\ufeff" + secret, wide} {
		_, err := mustNewAuthenticator(t, Config{SecretFile: writeTempFile(t, text)}).Authenticate(signToken(t, jwt.SigningMethodHS256, []byte(secret), nil), localAddress)
		expect.NoError(t, err)
	}
}

func TestConfig_ErrorsNameTheFixAndOmitTheSecret(t *testing.T) {
	_, key, _ := ed25519.GenerateKey(nil)
	weak, _ := rsa.GenerateKey(rand.Reader, 1024)
	public := encodePublicPEM(t, key)
	for want, config := range map[string]Config{
		"not both":                {SecretFile: "a", PublicKeyFile: "b"},
		"cannot read the file":    {SecretFile: secret},
		"of 5 bytes":              {SecretFile: writeTempFile(t, "short\n")},
		"of 0 bytes":              {SecretFile: writeTempFile(t, "")},
		"one line":                {SecretFile: writeTempFile(t, secret+"\n"+secret)},
		"public_key_file instead": {SecretFile: writeTempFile(t, public)},
		"PEM blocks":              {PublicKeyFile: writeTempFile(t, secret)},
		"whole":                   {PublicKeyFile: writeTempFile(t, public+public[:40])},
		"only the public key":     {PublicKeyFile: writeTempFile(t, strings.ReplaceAll(public, "PUBLIC", "PRIVATE"))},
		"at least 2048 bits":      {PublicKeyFile: writeTempFile(t, encodePublicPEM(t, weak))},
		"JSON Web Key":            {SecretFile: writeTempFile(t, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "AAAA"}]}`)},
		"goes in login.jwks_url":  {PublicKeyFile: "https://login.example/keys"},
		"or jwks_url, not both":   {JWKSURL: "https://login.example/keys", SecretFile: "a"},
		"want an https URL":       {JWKSURL: "http://login.example/keys"},
		"issuer: it needs":        {Issuer: "login"},
		"audience: it needs":      {Audience: "game"},
	} {
		err := config.Validate()
		expect.Error(t, err, want)
		expect.True(t, !strings.Contains(err.Error(), secret), "the secret is in %q", err)
	}
}

func TestGuests_CreationIsRateLimitedPerNetwork(t *testing.T) {
	authenticator := mustNewAuthenticator(t, Config{})
	countCreated := func(address string) (count int) {
		for range 5 {
			if _, err := authenticator.Authenticate("", netip.MustParseAddr(address)); err == nil {
				count++
			}
		}
		return count
	}
	expect.Equal(t, countCreated("192.0.2.1"), 3)
	expect.Equal(t, countCreated("::ffff:192.0.2.1"), 0)
	expect.Equal(t, countCreated("2001:db8::1"), 3)
	expect.Equal(t, countCreated("2001:db8::2"), 0)
	expect.Equal(t, countCreated("127.0.0.1"), 5)
	expect.Equal(t, countCreated("::1"), 5)
	known, _ := authenticator.Authenticate("", localAddress)
	_, err := authenticator.Authenticate(known.Token, netip.MustParseAddr("192.0.2.1"))
	expect.NoError(t, err)

	for hour := range 1000 {
		address, later := netip.MustParseAddr(fmt.Sprintf("2001:db8:%x::1", hour)), time.Now().Add(time.Duration(1+hour)*time.Hour)
		expect.Equal(t, authenticator.newGuestLimiter.allow(address, later), true)
	}
	expect.True(t, len(authenticator.newGuestLimiter.byNetwork) < 10, "%d addresses are remembered", len(authenticator.newGuestLimiter.byNetwork))
}
