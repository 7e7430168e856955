package decrypt

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

const (
	ageSuffix = ".agekey"
	pgpSuffix = ".asc"
	pgpHeader = "-----BEGIN PGP "
	// maxShare stops a compressed message from filling memory. A share has 33 bytes.
	maxShare = 1024
)

var errDamagedKey = errors.New("the encrypted data key is damaged")

func errNoMatch(suffix string) error {
	return fmt.Errorf("no *%s entry holds its private key", suffix)
}

func readShare(from io.Reader) ([]byte, error) {
	share, err := io.ReadAll(io.LimitReader(from, maxShare))
	if err != nil || len(share) == maxShare {
		return nil, errDamagedKey
	}
	return share, nil
}

type ageKeys struct{ identities []age.Identity }

func (a *ageKeys) add(data []byte) error {
	before := len(a.identities)
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			identities, err := age.ParseIdentities(strings.NewReader(word))
			if err != nil {
				return fmt.Errorf("line %d is not an age private key as age-keygen writes it", i+1)
			}
			a.identities = append(a.identities, identities...)
		}
	}
	if len(a.identities) == before {
		return errors.New("it holds no age private key")
	}
	return nil
}

func (a *ageKeys) unwrap(wrapped string) ([]byte, error) {
	if len(a.identities) == 0 {
		return nil, errNoMatch(ageSuffix)
	}
	reader, err := age.Decrypt(agearmor.NewReader(strings.NewReader(wrapped)), a.identities...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch {
		return nil, errNoMatch(ageSuffix)
	}
	if err != nil {
		return nil, errDamagedKey
	}
	return readShare(reader)
}

type pgpKeys struct {
	entities openpgp.EntityList
	// unusable names the entries that cannot decrypt. They are no error, since a
	// Secret may keep a public key beside the private one.
	unusable []string
}

func (p *pgpKeys) add(name string, data []byte) error {
	// The library reads only the first of several armored blocks.
	blocks := strings.Split(string(data), pgpHeader)[1:]
	if len(blocks) == 0 {
		return errors.New("it is not an armored PGP key")
	}
	var entities openpgp.EntityList
	for _, block := range blocks {
		found, err := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpHeader + block))
		if err != nil {
			return errors.New("it holds a PGP key that is damaged or of an unsupported kind")
		}
		entities = append(entities, found...)
	}
	p.entities = append(p.entities, entities...)
	private := entities.DecryptionKeys()
	if len(private) == 0 {
		p.unusable = append(p.unusable, name+" holds no private key for decryption")
	} else if private[0].PrivateKey.Encrypted {
		p.unusable = append(p.unusable, name+" is protected by a passphrase")
	}
	return nil
}

func (p *pgpKeys) unwrap(wrapped string) ([]byte, error) {
	block, err := pgparmor.Decode(strings.NewReader(wrapped))
	if err != nil {
		return nil, errDamagedKey
	}
	message, err := openpgp.ReadMessage(block.Body, p.entities, nil, nil)
	switch {
	case errors.Is(err, pgperrors.ErrKeyIncorrect) && len(p.unusable) > 0:
		return nil, fmt.Errorf("%w: %s", errNoMatch(pgpSuffix), strings.Join(p.unusable, ", "))
	case errors.Is(err, pgperrors.ErrKeyIncorrect):
		return nil, errNoMatch(pgpSuffix)
	case err != nil || !message.IsEncrypted:
		return nil, errDamagedKey
	}
	return readShare(message.UnverifiedBody)
}
