package net

import (
	"crypto/tls"
	"fmt"
	"log/slog"

	"github.com/throng-go/throng/internal/credential"
)

type certificateFiles = credential.Files[*tls.Certificate]

// loadCertificate returns nil if config has no TLS.
func loadCertificate(config Config, log *slog.Logger) (*certificateFiles, error) {
	if config.TLSCert == "" {
		return nil, nil
	}
	return credential.Load("net.tls_cert and net.tls_key", log, parseCertificate, config.TLSCert, config.TLSKey)
}

func parseCertificate(texts [][]byte) (*tls.Certificate, error) {
	chain, key := texts[0], texts[1]
	if _, err := credential.DecodePEM(chain); err != nil { // X509KeyPair would drop a truncated intermediate
		return nil, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("and its key are not a valid pair: %w", err)
	}
	return &certificate, nil
}

// ReloadCertificate reads the TLS certificate and key now. If they are invalid, it logs
// why and keeps the previous pair. The listener also does so whenever the files change.
func (l *Listener) ReloadCertificate() {
	if l.certificate != nil {
		l.certificate.Reload()
	}
}

func (l *Listener) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return l.certificate.Value(), nil
}
