package integration

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"fairlead.dev/internal/testing/testregistry"
)

// keys are planted private keys, and their public halves.
type keys struct {
	Age, SSH, PGP, TLS                   string
	AgeRecipient, SSHPublic, Certificate string
}

func makeKeys(t *testing.T, secrets *planted) (made keys) {
	dir := t.TempDir()
	run(t, dir, "age-keygen", "-o", "age")
	made.Age, made.AgeRecipient = readFile(t, filepath.Join(dir, "age")), run(t, dir, "age-keygen", "-y", "age")
	_, private, _ := strings.Cut(made.Age, "AGE-SECRET-KEY-1")
	secrets.add("age key", strings.TrimSpace(private))

	run(t, dir, "ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", secrets.value("SSH passphrase"), "-f", "ssh")
	made.SSH, made.SSHPublic = secrets.key("SSH key", readFile(t, filepath.Join(dir, "ssh")), 4), readFile(t, filepath.Join(dir, "ssh.pub"))

	made.PGP = secrets.key("PGP key", newPGPKey(t, secrets.value("PGP passphrase")), 3)

	pair, certificate, err := testregistry.SelfSigned("robot")
	check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	check(t, err)
	made.TLS, made.Certificate = secrets.key("TLS key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), 2), string(certificate)
	return made
}

func newPGPKey(t *testing.T, passphrase string) string {
	entity, err := openpgp.NewEntity("Robot", "", "robot@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(t, err)
	check(t, entity.EncryptPrivateKeys([]byte(passphrase), &packet.Config{}))
	var text strings.Builder
	armored, err := armor.Encode(&text, openpgp.PrivateKeyType, nil)
	check(t, err)
	check(t, entity.SerializePrivateWithoutSigning(armored, nil))
	check(t, armored.Close())
	return text.String()
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return string(content)
}
