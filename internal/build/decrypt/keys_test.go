package decrypt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/spf13/pflag"
)

func TestAgeKeys(t *testing.T) {
	t.Parallel()
	key, other := newAgeKey(), newAgeKey()
	encrypted := key.encrypt(t, "a.yaml", secretManifest)
	for reason, keys := range map[string]Keys{
		"an entry holds several keys, with comments": {Own: entry("a.agekey", "# one\r\n"+other.String()+"\r\n\r\n  # two\r\n"+key.String()+" \r\n")},
		"the shared Secret serves alone":             {Shared: key.entries()},
		"both Secrets serve, even under one name":    {Own: other.entries(), Shared: key.entries()},
		"other entries are passed over":              {Own: key.entries(), Shared: entry("README", "text")},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			wantPlain(t, must(New(Options{}, keys, false)), "a.yaml", encrypted, secretManifest)
		})
	}
}

func TestPostQuantumAgeKey(t *testing.T) {
	t.Parallel()
	key := must(age.GenerateHybridIdentity())
	encrypted := runSOPS(t, nil, "encrypt", "a.yaml", secretManifest, "--age="+key.Recipient().String())
	wantPlain(t, must(New(Options{}, Keys{Own: entry("a.agekey", key.String())}, false)), "a.yaml", encrypted, secretManifest)
}

func TestMissingKeyListsRecipientsAndIgnoresTheEnvironment(t *testing.T) {
	first, second := newAgeKey(), newAgeKey()
	encrypted := runSOPS(t, nil, "encrypt", "a.yaml", secretManifest, "--age="+first.public()+","+second.public())
	t.Setenv("SOPS_AGE_KEY", first.String())
	t.Setenv("SOPS_AGE_KEY_FILE", writeFile(t, t.TempDir(), "keys.txt", second.String()))
	for _, keys := range []Keys{{}, {Own: newAgeKey().entries()}} {
		d := must(New(Options{AllowControllerIdentity: true}, keys, false))
		wantRefusal(t, d, encrypted, first.public(), second.public(), "*.agekey")
	}
}

func TestKeyGroups(t *testing.T) {
	t.Parallel()
	a, b, c := newAgeKey(), newAgeKey(), newAgeKey()
	config := writeFile(t, t.TempDir(), "rules.yaml", fmt.Sprintf(
		"creation_rules: [{shamir_threshold: 2, key_groups: [{age: [%s]}, {age: [%s]}, {age: [%s]}]}]", a.public(), b.public(), c.public()))
	for name, plain := range map[string]string{"a.yaml": secretManifest, "a.env": "A=1\n"} {
		encrypted := runSOPS(t, []string{"SOPS_CONFIG=" + config}, "encrypt", name, plain)
		wantPlain(t, must(New(Options{}, Keys{Own: a.entries(), Shared: c.entries()}, false)), name, encrypted, plain)
		wantRefusal(t, b.decryptor(), encrypted, "1 of the 2 key groups", a.public(), c.public())
	}
}

func armored(t *testing.T, kind string, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	w := must(armor.Encode(&out, kind, nil))
	if err := errors.Join(write(w), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String() + "\n"
}

func TestPGPKeys(t *testing.T) {
	t.Parallel()
	// The agent's socket lies in this folder, so its path must be short.
	home := must(os.MkdirTemp("", "gpg"))
	env := []string{"GNUPGHOME=" + home}
	t.Cleanup(func() {
		if err := errors.Join(exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run(), os.RemoveAll(home)); err != nil {
			t.Error(err)
		}
	})
	gpg := func(args ...string) string {
		return run(t, home, env, "gpg", append([]string{"--batch", "--pinentry-mode=loopback", "--passphrase=", "--armor"}, args...)...)
	}
	var exported, files []string
	for _, algorithm := range []string{"future-default", "default"} {
		user := "<" + algorithm + "@example.test>"
		gpg("--quick-generate-key", user, algorithm, "default", "never")
		private := gpg("--export-secret-keys", user)
		fingerprint := fmt.Sprintf("%X", must(openpgp.ReadArmoredKeyRing(strings.NewReader(private)))[0].PrimaryKey.Fingerprint)
		encrypted := runSOPS(t, env, "encrypt", "a.yaml", secretManifest, "--pgp="+fingerprint)
		exported, files = append(exported, private), append(files, encrypted)

		public := must(New(Options{}, Keys{Own: entry("pub.asc", gpg("--export", user))}, false))
		wantRefusal(t, public, encrypted, fingerprint, "pub.asc holds no private key")
	}
	d := must(New(Options{}, Keys{Own: entry("both.asc", strings.Join(exported, ""))}, false))
	for _, encrypted := range files {
		wantPlain(t, d, "a.yaml", encrypted, secretManifest)
	}

	entity := must(openpgp.ReadArmoredKeyRing(strings.NewReader(exported[0])))[0]
	if err := entity.EncryptPrivateKeys([]byte(password), &packet.Config{}); err != nil {
		t.Fatal(err)
	}
	locked := armored(t, openpgp.PrivateKeyType, func(w io.Writer) error { return entity.SerializePrivateWithoutSigning(w, nil) })
	wantRefusal(t, must(New(Options{}, Keys{Own: entry("a.asc", locked)}, false)), files[0], "a.asc is protected by a passphrase")
}

func TestMalformedEntriesAreNamedButNotQuoted(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, name, value, want string }{
		{"a key may be cut short", "a.agekey", "# key\n" + newAgeKey().String()[:40], "line 2"},
		{"a public key cannot decrypt", "a.agekey", newAgeKey().public(), "not an age private key"},
		{"a plugin would run a program", "a.agekey", "AGE-PLUGIN-EXAMPLE-1QQQQQQ", "not an age private key"},
		{"an empty entry is a mistake", "a.agekey", "# nothing\n", "no age private key"},
		{"PGP keys are armored", "a.asc", password, "not an armored PGP key"},
		{"armor may hold rubbish", "a.asc", "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n" + password, "damaged"},
		{"a token is one word", vaultEntry, "token: " + password, "one Vault token"},
		{"YAML errors quote their input", awsEntry, password, "aws_access_key_id"},
		{"AWS needs both halves", awsEntry, "aws_secret_access_key: " + password, "aws_access_key_id"},
		{"GCP needs JSON", gcpEntry, password, "not a JSON"},
		{"an external account names files, commands and URLs", gcpEntry, `{"type": "external_account", "credential_source": {"file": "token"}}`, "service_account"},
		{"so does an impersonated one", gcpEntry, `{"type": "impersonated_service_account"}`, "service_account"},
		{"Azure needs a tenant for a secret", azureEntry, "clientId: a\nclientSecret: " + password, "tenantId"},
		{"a certificate must parse", azureEntry, "tenantId: a\nclientId: b\nclientCertificate: " + password, "clientCertificate"},
		{"the authority must be Azure's", azureEntry, "tenantId: a\nclientId: b\nclientSecret: c\nauthorityHost: https://other.invalid", "authorityHost"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			_, err := New(Options{}, Keys{Own: entry(tc.name, tc.value)}, false)
			wantError(t, err, "decryption Secret", tc.name, tc.want)
			_, err = New(Options{}, Keys{Shared: entry(tc.name, tc.value)}, false)
			wantError(t, err, "controller's SOPS Secret", tc.name, tc.want)
		})
	}
}

func TestCacheKeyFollowsEveryInput(t *testing.T) {
	t.Parallel()
	a, b := newAgeKey().entries(), newAgeKey().entries()
	build := func() []*Decryptor {
		return []*Decryptor{
			must(New(Options{}, Keys{}, false)),
			must(New(Options{}, Keys{}, true)),
			must(New(Options{AllowControllerIdentity: true}, Keys{}, false)),
			must(New(Options{VaultAddresses: []string{"https://vault.invalid"}}, Keys{}, false)),
			must(New(Options{}, Keys{Own: a}, false)),
			must(New(Options{}, Keys{Own: b}, false)),
			must(New(Options{}, Keys{Shared: a}, false)),
			must(New(Options{}, Keys{Own: a, Shared: b}, false)),
		}
	}
	seen, again := map[string]bool{}, build()
	for i, d := range build() {
		if seen[d.CacheKey()] || d.CacheKey() != again[i].CacheKey() {
			t.Errorf("the key of decryptor %d is not its own, or not stable", i)
		}
		seen[d.CacheKey()] = true
	}
}

func TestFlags(t *testing.T) {
	t.Parallel()
	var opts Options
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	opts.BindFlags(flags)
	err := flags.Parse([]string{"--allow-sops-controller-identity", "--sops-vault-addresses=https://a.invalid,http://b.invalid:8200/"})
	if err != nil || !opts.AllowControllerIdentity || len(opts.VaultAddresses) != 2 {
		t.Errorf("got %+v, %v", opts, err)
	}
	wantError(t, flags.Parse([]string{"--sops-vault-addresses=a.invalid:8200"}), "http(s)://host")
}
