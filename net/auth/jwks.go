package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

// parseJWKS returns the signature keys in a JSON Web Key Set. It skips the keys that
// it cannot use, as RFC 7517 section 5 recommends.
func parseJWKS(text []byte) (keys keyring, err error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.Unmarshal(text, &set); err != nil {
		return nil, fmt.Errorf("is not a valid JWKS: %w", err)
	}
	skipReason := errors.New(`want {"keys": [...]} with at least one`)
	for index, entry := range set.Keys {
		var members jwkset.JWKMarshal
		if err := json.Unmarshal(entry, &members); err != nil {
			skipReason = fmt.Errorf("index %d: %w", index, err)
			continue
		}
		if members.D != "" || members.K != "" || members.PRIV != "" {
			return nil, fmt.Errorf("has a private or symmetric key at index %d: give the server only public keys", index)
		}
		key, err := parseJWK(members)
		if err != nil {
			skipReason = fmt.Errorf("index %d: %w", index, err)
			continue
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("has no usable signature key: %w", skipReason)
	}
	return keys, nil
}

func parseJWK(members jwkset.JWKMarshal) (verificationKey, error) {
	// The certificates are not used, so a malformed one or a wrong thumbprint must not cost the key.
	members.X5C, members.X5T, members.X5TS256, members.X5U = nil, "", "", ""
	jwk, err := jwkset.NewJWKFromMarshal(members, jwkset.JWKReadOptions{})
	if err != nil {
		return verificationKey{}, err
	}
	if members.USE != "" && members.USE != "sig" || len(members.KEYOPS) > 0 && !slices.Contains(members.KEYOPS, "verify") {
		return verificationKey{}, errors.New("its use or key_ops excludes signatures")
	}
	algorithm, err := selectAlgorithm(jwk.Key())
	if err != nil {
		return verificationKey{}, err
	}
	// The library has checked that a registered alg fits the key's type and curve.
	switch declared := string(members.ALG); {
	case declared == "" || declared == "Ed25519": // RFC 9864's name for EdDSA on that curve
	case jwt.GetSigningMethod(declared) != nil && declared != jwt.SigningMethodNone.Alg():
		algorithm = declared
	default:
		return verificationKey{}, fmt.Errorf("its alg %.40q is not a supported signature algorithm", declared)
	}
	return verificationKey{id: members.KID, algorithm: algorithm, key: jwk.Key()}, nil
}
