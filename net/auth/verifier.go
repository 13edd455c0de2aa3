package auth

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"
)

// A tokenVerifier verifies the tokens of one signer.
type tokenVerifier struct {
	getKeys  func() keyring
	audience string
	parser   *jwt.Parser
}

func newTokenVerifier(getKeys func() keyring, issuer, audience string) *tokenVerifier {
	options := []jwt.ParserOption{jwt.WithIssuer(issuer), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew)} // an empty issuer is not checked
	if audience != "" {
		options = append(options, jwt.WithAudience(audience))
	}
	return &tokenVerifier{getKeys, audience, jwt.NewParser(options...)}
}

// An audienceError refuses a token that names its recipients while the server has no
// name, as RFC 7519 section 4.1.3 requires.
type audienceError struct{ audience []string }

func (*audienceError) Error() string {
	return "token has an aud claim, and the server's login.audience is not set"
}

// verify checks token's signature and claims, and returns its subject.
func (v *tokenVerifier) verify(token string) (string, error) {
	// Invalid UTF-8 and lone surrogates decode as U+FFFD, so two different subjects could
	// collide.
	isInvalid := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	var claims jwt.RegisteredClaims
	switch parsed, err := v.parser.ParseWithClaims(token, &claims, v.getKeys().selectKeys); {
	case errors.Is(err, errNoMatchingKey):
		return "", errNoMatchingKey // without the library's prefix, so that it fits a close frame
	case err != nil:
		return "", err
	case parsed.Header[jwt.HeaderCritical] != nil: // RFC 7515 section 4.1.11
		return "", errors.New("token has a crit header, and the server supports no extensions")
	case v.audience == "" && len(claims.Audience) > 0:
		return "", &audienceError{claims.Audience}
	case !time.Now().Before(claims.ExpiresAt.Time): // the leeway is for nbf alone
		return "", jwt.ErrTokenExpired
	case claims.Subject == "" || len(claims.Subject) > MaxAccountBytes || strings.ContainsFunc(claims.Subject, isInvalid):
		return "", fmt.Errorf("sub must be text of 1 to %d bytes, with no control characters", MaxAccountBytes)
	}
	return claims.Subject, nil
}
