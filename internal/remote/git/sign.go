package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/hiddeco/sshsig"
)

// The entries of a Secret with a PGP signing key.
const (
	pgpPrivateKey = "git.asc"
	passphraseKey = "passphrase"
)

// Signer returns the armored signature of a commit.
type Signer func(payload io.Reader) (string, error)

// NewPGPSigner reads a Secret with one private key in git.asc, and its passphrase if it has one.
func NewPGPSigner(secret map[string][]byte) (Signer, error) {
	entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(bytes.TrimPrefix(secret[pgpPrivateKey], []byte("\ufeff"))))
	// The parser's message could quote the key.
	if err != nil || len(entities) != 1 || entities[0].PrivateKey == nil {
		return nil, fmt.Errorf("the Secret's %q must hold exactly one armored PGP private key", pgpPrivateKey)
	}
	entity := entities[0]
	key, found := entity.SigningKey(time.Now())
	if !found || key.PrivateKey == nil || key.PrivateKey.Dummy() {
		return nil, fmt.Errorf("the Secret's %q holds no key that can sign; it may have expired", pgpPrivateKey)
	}
	if key.PrivateKey.Encrypted && key.PrivateKey.Decrypt(bytes.TrimRight(secret[passphraseKey], "\r\n")) != nil {
		return nil, fmt.Errorf("the Secret's %q is missing or does not unlock %q", passphraseKey, pgpPrivateKey)
	}
	return func(payload io.Reader) (string, error) {
		var signature strings.Builder
		err := openpgp.ArmoredDetachSign(&signature, entity, payload, nil)
		return signature.String(), err
	}, nil
}

// NewSSHSigner reads a Secret with a private key in identity, and its passphrase in password if it has one.
func NewSSHSigner(secret map[string][]byte) (Signer, error) {
	if len(secret[identityKey]) == 0 {
		return nil, errors.New(`the Secret has no "identity"`)
	}
	key, err := (&Remote{secret: secret}).sshSigner()
	if err != nil {
		return nil, err
	}
	return func(payload io.Reader) (string, error) {
		signature, err := sshsig.Sign(payload, key, sshsig.HashSHA512, sshNamespace)
		if err != nil {
			return "", err
		}
		return string(sshsig.Armor(signature)), nil
	}, nil
}
