package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng/internal/expect"
)

var encodeBase64 = base64.RawURLEncoding.EncodeToString

func encodeRSA(key *rsa.PrivateKey, members string) string {
	return fmt.Sprintf(`{"kty": "RSA", "n": %q, "e": "AQAB", %s}`, encodeBase64(key.N.Bytes()), members)
}

func encodeSet(keys ...string) string { return `{"keys": [` + strings.Join(keys, ",\r\n") + `]}` }

func TestJWKS_KeyIDSelectsTheKeyAndTheKeyFixesTheAlgorithm(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	weakKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	point, _ := ecKey.PublicKey.Bytes()
	edPublic, edKey, _ := ed25519.GenerateKey(nil)
	set := encodeSet(
		encodeRSA(rsaKey, `"kid": "default", "x5c": ["AAAA"], "x5t": "AAAA"`),
		encodeRSA(rsaKey, `"kid": "pss", "alg": "PS256", "use": "sig"`),
		encodeRSA(rsaKey, `"kid": "encrypt", "use": "enc"`),
		encodeRSA(rsaKey, `"kid": "wrap", "key_ops": ["wrapKey"]`),
		encodeRSA(rsaKey, `"kid": "oaep", "alg": "RSA-OAEP"`),
		encodeRSA(rsaKey, `"kid": "hmac", "alg": "HS256"`),
		encodeRSA(rsaKey, `"kid": "none", "alg": "none"`),
		encodeRSA(weakKey, `"kid": "weak"`),
		fmt.Sprintf(`{"kty": "EC", "kid": "ec", "crv": "P-256", "x": %q, "y": %q}`, encodeBase64(point[1:33]), encodeBase64(point[33:])),
		fmt.Sprintf(`{"kty": "OKP", "kid": "ed", "alg": "EdDSA", "crv": "Ed25519", "x": %q}`, encodeBase64(edPublic)),
		`{"kty": "future", "kid": "future"}`, `7`,
	)
	authenticator := mustNewAuthenticator(t, Config{PublicKeyFile: writeTempFile(t, "\ufeff"+set+"\r\n")})
	type header = map[string]any
	for _, c := range []struct {
		header header
		method jwt.SigningMethod
		key    any
		want   bool
	}{
		{header{"kid": "default"}, jwt.SigningMethodRS256, rsaKey, true},
		{header{"kid": "pss"}, jwt.SigningMethodPS256, rsaKey, true},
		{header{"kid": "ec"}, jwt.SigningMethodES256, ecKey, true},
		{header{"kid": "ed"}, jwt.SigningMethodEdDSA, edKey, true},
		{header{}, jwt.SigningMethodEdDSA, edKey, true},
		{header{"kid": "ed", "crit": []string{"b64"}}, jwt.SigningMethodEdDSA, edKey, false},
		{header{"kid": "ec"}, jwt.SigningMethodEdDSA, edKey, false},
		{header{"kid": "default"}, jwt.SigningMethodPS256, rsaKey, false},
		{header{"kid": "default"}, jwt.SigningMethodRS512, rsaKey, false},
		{header{"kid": "pss"}, jwt.SigningMethodRS256, rsaKey, false},
		{header{"kid": "encrypt"}, jwt.SigningMethodRS256, rsaKey, false},
		{header{"kid": "wrap"}, jwt.SigningMethodRS256, rsaKey, false},
		{header{"kid": "oaep"}, jwt.SigningMethodRS256, rsaKey, false},
		{header{"kid": "weak"}, jwt.SigningMethodRS256, weakKey, false},
		{header{"kid": "hmac"}, jwt.SigningMethodHS256, rsaKey.N.Bytes(), false},
		{header{"kid": "none"}, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, false},
	} {
		token := jwt.NewWithClaims(c.method, jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()})
		maps.Copy(token.Header, c.header)
		signed, err := token.SignedString(c.key)
		expect.NoError(t, err)
		_, err = authenticator.Authenticate(signed, localAddress)
		expect.True(t, (err == nil) == c.want, "%s with %v: got %v, want accepted to be %v", c.method.Alg(), c.header, err, c.want)
	}

	for want, text := range map[string]string{
		"not a valid JWKS":         set[:len(set)/2],
		"at least one":             `{"issuer": "https://login.example"}`,
		"at least 2048 bits":       encodeSet(encodeRSA(weakKey, `"kid": "weak"`)),
		"symmetric key at index 0": encodeSet(`{"kty": "oct", "k": "c2VjcmV0"}`),
		"symmetric key at index 1": encodeSet(encodeRSA(rsaKey, `"kid": "a"`), encodeRSA(rsaKey, `"d": "AQAB"`)),
	} {
		config := Config{PublicKeyFile: writeTempFile(t, text)}
		expect.Error(t, config.Validate(), want)
	}
}

func FuzzJWKS(f *testing.F) {
	f.Add(encodeSet(`{"kty": "OKP", "crv": "Ed25519", "x": "` + encodeBase64(make([]byte, 32)) + `"}`))
	f.Add(encodeSet(`{"kty": "RSA", "alg": "PS256", "e": "AQAB", "n": "`+strings.Repeat("_", 344)+`"}`, `{"kty": "oct", "k": ""}`))
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := parseJWKS([]byte(text))
		expect.True(t, (err == nil) == (len(keys) > 0), "got %d keys and the error %v", len(keys), err)
		for _, key := range keys {
			expect.True(t, key.algorithm != "none" && !strings.HasPrefix(key.algorithm, "HS"), "a key has the algorithm %s", key.algorithm)
		}
	})
}
