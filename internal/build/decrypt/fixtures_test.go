package decrypt

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"fairlead.dev/internal/redact"
)

const (
	password       = "correct-horse-battery"
	secretManifest = `apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ` + password + "\n"
	onlyData = "--encrypted-regex=^(data|stringData)$"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// run gives a program no environment but env, so that it finds no keys of this machine.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}, env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

func runSOPS(t *testing.T, env []string, verb, name, content string, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, dir, name, content)
	return run(t, dir, env, "sops", append(append([]string{verb}, args...), name)...)
}

type ageKey struct{ *age.X25519Identity }

func newAgeKey() ageKey { return ageKey{must(age.GenerateX25519Identity())} }

func (k ageKey) public() string { return k.Recipient().String() }

func (k ageKey) entries() map[string][]byte { return entry("identity.agekey", k.String()) }

func (k ageKey) encrypt(t *testing.T, name, content string, args ...string) string {
	t.Helper()
	return runSOPS(t, nil, "encrypt", name, content, append(args, "--age="+k.public())...)
}

func (k ageKey) decryptor() *Decryptor {
	return must(New(Options{}, Keys{Own: k.entries()}, false))
}

func entry(name, value string) map[string][]byte { return map[string][]byte{name: []byte(value)} }

func wantPlain(t *testing.T, d *Decryptor, name, encrypted, want string) *redact.Set {
	t.Helper()
	secrets := &redact.Set{}
	plain, err := d.Decrypt(t.Context(), name, []byte(encrypted), secrets)
	if err != nil {
		t.Fatal(err)
	}
	if string(plain) != want {
		t.Fatalf("got:\n%s\nwant:\n%s", plain, want)
	}
	return secrets
}

func wantRefusal(t *testing.T, d *Decryptor, encrypted string, phrases ...string) {
	t.Helper()
	plain, err := d.Decrypt(t.Context(), "secret.yaml", []byte(encrypted), nil)
	if plain != nil {
		t.Errorf("got content: %s", plain)
	}
	wantError(t, err, phrases...)
}

// wantError also checks for leaks: all secret values in these tests contain the password.
func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q is missing from: %v", phrase, err)
		}
	}
	if strings.Contains(err.Error(), password) || strings.Contains(err.Error(), "AGE-SECRET-KEY") {
		t.Errorf("the error quotes a secret: %v", err)
	}
}
