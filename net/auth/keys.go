package auth

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"github.com/throng-go/throng/internal/credential"
)

// A keyring holds the keys of one signer.
type keyring []verificationKey

// A verificationKey is a key with the one algorithm that it may be used with.
type verificationKey struct {
	id        string // the kid; a key without one matches any token
	algorithm string
	key       jwt.VerificationKey
}

// A keySource supplies the login service's current keys.
type keySource interface {
	Value() keyring
	Reload()
	Watch() (stop func())
}

var errNoMatchingKey = fmt.Errorf("%w: no key has its alg and kid", jwt.ErrTokenSignatureInvalid)

// selectKeys returns the keys that may have signed token.
func (k keyring) selectKeys(token *jwt.Token) (any, error) {
	var set jwt.VerificationKeySet
	id := getKeyID(token)
	for _, candidate := range k {
		if candidate.algorithm == token.Method.Alg() && (id == "" || candidate.id == "" || candidate.id == id) {
			set.Keys = append(set.Keys, candidate.key)
		}
	}
	if len(set.Keys) == 0 {
		return nil, errNoMatchingKey
	}
	return set, nil
}

func (k keyring) hasKeyID(id string) bool {
	return slices.ContainsFunc(k, func(candidate verificationKey) bool { return candidate.id == id })
}

func getKeyID(token *jwt.Token) string {
	id, _ := token.Header["kid"].(string)
	return id
}

func newSecretKeyring(secret []byte) keyring {
	return keyring{{algorithm: jwt.SigningMethodHS256.Alg(), key: secret}}
}

func parseSecret(texts [][]byte) (keyring, error) {
	if isJSONObject(texts[0]) && bytes.Contains(texts[0], []byte(`"kty"`)) { // a public key would let anyone sign
		return nil, errors.New("holds a JSON Web Key: name it in public_key_file instead")
	}
	return newSecretKeyring(texts[0]), credential.CheckSecret(texts[0])
}

func isJSONObject(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) }

func parsePublicKeys(texts [][]byte) (keys keyring, err error) {
	if isJSONObject(texts[0]) {
		return parseJWKS(texts[0])
	}
	blocks, err := credential.DecodePEM(texts[0])
	if err != nil {
		return nil, fmt.Errorf("%w, or else a JWKS", err)
	}
	for _, block := range blocks {
		key, err := parsePublicKey(block)
		if err != nil {
			return nil, fmt.Errorf("has an unusable %.40q block: %w", block.Type, err)
		}
		method, err := selectAlgorithm(key)
		if err != nil {
			return nil, err
		}
		keys = append(keys, verificationKey{algorithm: method, key: key})
	}
	return keys, nil
}

func parsePublicKey(block *pem.Block) (any, error) {
	switch block.Type {
	case "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	default:
		return nil, errors.New("give the server only the public key, as `openssl pkey -pubout` prints it")
	}
}

func selectAlgorithm(key any) (string, error) {
	const minRSABits = 2048
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() >= minRSABits {
			return jwt.SigningMethodRS256.Alg(), nil
		}
	case *ecdsa.PublicKey:
		for _, method := range []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512} {
			if method.CurveBits == key.Params().BitSize {
				return method.Alg(), nil
			}
		}
	case ed25519.PublicKey:
		return jwt.SigningMethodEdDSA.Alg(), nil
	}
	return "", fmt.Errorf("has a key that is too weak or not for signing: use RSA of at least %d bits, P-256, P-384, P-521 or Ed25519", minRSABits)
}
