package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

// tlsConfig returns nil if the section at path leaves TLS off. Even an empty section turns it on.
func (l *loader) tlsConfig(path string, s tlsSettings) *tls.Config {
	if !l.has(path) && s == (tlsSettings{}) || s.Enabled != nil && !*s.Enabled {
		return nil
	}
	cfg := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         s.ServerName,
		InsecureSkipVerify: s.InsecureSkipVerify, //nolint:gosec // Only when the user asks for it.
	}
	if pem, ok := l.referredFile(join(path, "ca_file"), s.CAFile); ok {
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			l.report(join(path, "ca_file"), "holds no PEM certificate; export a JKS or PKCS#12 store to PEM first")
		}
	}
	if (s.CertFile == "") != (s.KeyFile == "") {
		l.report(path, "a client certificate needs both cert_file and key_file")
	}
	cert, haveCert := l.referredFile(join(path, "cert_file"), s.CertFile)
	key, haveKey := l.referredFile(join(path, "key_file"), s.KeyFile)
	if haveCert && haveKey {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			l.report(path, "cert_file and key_file must be a PEM certificate and its unencrypted key: %v", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg
}

// referredFile returns the text of the file that the setting at path names, without its final line break.
// A relative name in the config file starts at that file's folder, and one in a variable at the working folder.
func (l *loader) referredFile(path, name string) (text string, ok bool) {
	if name == "" {
		return "", false
	}
	if _, overridden := l.overrides[path]; !overridden && !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(l.path), name)
	}
	text, err := readText(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The name is not repeated: it may be the secret itself, under the wrong key.
	}
	if err != nil {
		l.report(path, "cannot read the file that it names: %v", err)
	}
	return strings.TrimRight(text, "\r\n"), err == nil
}
