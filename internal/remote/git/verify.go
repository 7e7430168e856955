package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const (
	pgpKeyHeader       = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpSignatureHeader = "-----BEGIN PGP SIGNATURE-----"
	sshSignatureHeader = "-----BEGIN SSH SIGNATURE-----"
	// git signs in this namespace, so a signature made for a file cannot pass for a commit's.
	sshNamespace = "git"
)

// Keyring holds the public keys whose signatures are trusted.
type Keyring struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// ParseKeyring reads a Secret's data. Each entry holds armored PGP public keys,
// or SSH public keys one to a line.
func ParseKeyring(entries map[string][]byte) (*Keyring, error) {
	keys := &Keyring{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		add := keys.addSSH
		if bytes.Contains(entries[name], []byte(pgpKeyHeader)) {
			add = keys.addPGP
		}
		if err := add(strings.TrimPrefix(string(entries[name]), "\ufeff")); err != nil {
			return nil, fmt.Errorf("entry %q: %w", name, err)
		}
	}
	if len(keys.pgp)+len(keys.ssh) == 0 {
		return nil, errors.New("it holds no public key")
	}
	return keys, nil
}

func (k *Keyring) addPGP(text string) error {
	// The library reads one block, and people join exported keys with cat.
	for _, block := range strings.Split(text, pgpKeyHeader)[1:] {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpKeyHeader + block))
		if err != nil {
			return fmt.Errorf("not a PGP public key: %w", err)
		}
		k.pgp = append(k.pgp, entities...)
	}
	return nil
}

func (k *Keyring) addSSH(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The addresses that start a line of allowed_signers are parsed as options.
		key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || strings.Contains(strings.Join(options, ","), "=") {
			return fmt.Errorf("line %d is neither a PGP public key nor an SSH public key without options", i+1)
		}
		k.ssh = append(k.ssh, key)
	}
	return nil
}

// VerifyCommit checks the commit's signature and names the key that made it.
func (c *Checkout) VerifyCommit(keys *Keyring) (signer string, err error) {
	if signer, err = keys.verify(c.commit.PGPSignature, c.commit.EncodeWithoutSignature); err != nil {
		return "", fmt.Errorf("commit %s %w", c.Commit, err)
	}
	return signer, nil
}

// VerifyTag checks the signature of the tag that led to the commit, and names the key that made it.
func (c *Checkout) VerifyTag(keys *Keyring) (signer string, err error) {
	name, isTag := strings.CutPrefix(c.Ref, tagPrefix)
	switch {
	case !isTag:
		return "", fmt.Errorf("there is no tag to verify: %s was not reached through one", c.Revision())
	case c.tag == nil:
		return "", fmt.Errorf("tag %q is not signed: it is a lightweight tag", name)
	case c.tag.Name != name:
		// Otherwise whoever can push could offer an old signed release under a new version.
		return "", fmt.Errorf("tag %q was made under the name %q", name, c.tag.Name)
	case c.tag.Target != c.Commit:
		return "", fmt.Errorf("tag %q does not point directly at commit %s", name, c.Commit)
	}
	if signer, err = keys.verify(c.tag.PGPSignature, c.tag.EncodeWithoutSignature); err != nil {
		return "", fmt.Errorf("tag %q %w", name, err)
	}
	return signer, nil
}

// verify's errors complete a sentence that starts with the signed object.
func (k *Keyring) verify(signature string, encode func(plumbing.EncodedObject) error) (string, error) {
	if signature == "" {
		return "", errors.New("is not signed")
	}
	if strings.Count(signature, "-----BEGIN ") > 1 {
		return "", errors.New("has more than one signature")
	}
	signed := &plumbing.MemoryObject{}
	if err := encode(signed); err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	payload, err := signed.Reader()
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	switch {
	case strings.HasPrefix(signature, pgpSignatureHeader):
		return k.verifyPGP(payload, signature)
	case strings.HasPrefix(signature, sshSignatureHeader):
		return k.verifySSH(payload, signature)
	}
	return "", errors.New("has a signature that is neither PGP nor SSH")
}

func (k *Keyring) verifyPGP(payload io.Reader, signature string) (string, error) {
	entity, err := openpgp.CheckArmoredDetachedSignature(k.pgp, payload, strings.NewReader(signature), nil)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return "", errors.New("is signed by a PGP key that is not trusted")
	}
	if err != nil {
		return "", fmt.Errorf("has an invalid PGP signature: %w", err)
	}
	return "PGP key " + entity.PrimaryKey.KeyIdString(), nil
}

func (k *Keyring) verifySSH(payload io.Reader, armored string) (string, error) {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return "", fmt.Errorf("has an invalid SSH signature: %w", err)
	}
	signer := "SSH key " + ssh.FingerprintSHA256(signature.PublicKey)
	for _, key := range k.ssh {
		if !bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) {
			continue
		}
		if err := sshsig.Verify(payload, signature, key, signature.HashAlgorithm, sshNamespace); err != nil {
			return "", fmt.Errorf("has an invalid SSH signature: %w", err)
		}
		return signer, nil
	}
	return "", fmt.Errorf("is signed by %s, which is not trusted", signer)
}
