package auth

import (
	"fmt"

	"github.com/throng-go/throng/internal/credential"
)

// ReadPassword reads a file with one line, which may be short since another service
// chose it. Errors start with the setting's name.
func ReadPassword(setting, path string) (password string, err error) {
	text, err := credential.ReadText(setting, path)
	if err != nil {
		return "", err
	}
	if err := credential.CheckLine(text); err != nil {
		return "", fmt.Errorf("%s: %s %w", setting, path, err)
	}
	return string(text), nil
}
