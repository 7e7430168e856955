package main

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"fairlead.dev/internal/testing/localcluster"
)

// keySecret is the controllers' --sops-secret.
const keySecret = "sops-keys"

// password is a secret value, and the SOPS files that hold it.
type password struct {
	plain string
	// secret and rejectedSecret are a Kustomization's manifests, and values is a chart's values file.
	secret, rejectedSecret, values string
}

func passwordSecret(name, password string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {password: %s}\n", name, password)
}

// rejectedSecret makes the API server quote the password, which is no valid label.
func rejectedSecret(name, password string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s-rejected, labels: {password: %s}}\n", name, password)
}

// encryptPasswords makes a key for the controllers, and a few passwords that the versions of all seeds take in turn.
func (r *rig) encryptPasswords() error {
	keyFile := filepath.Join(r.dir, "identity.agekey")
	_, generateErr := runTool("", "age-keygen", "-o", keyFile)
	recipient, recipientErr := runTool("", "age-keygen", "-y", keyFile)
	key, err := os.ReadFile(keyFile)
	if err = errors.Join(generateErr, recipientErr, err); err != nil {
		return err
	}
	encrypt := func(text string) string {
		encrypted, failure := runTool(text, "sops", "--config="+os.DevNull, "encrypt", "--age", strings.TrimSpace(recipient),
			"--encrypted-regex=^password$", "--input-type=yaml", "--output-type=yaml", "/dev/stdin")
		err = errors.Join(err, failure)
		return encrypted
	}
	for range 3 {
		plain := "_" + rand.Text()
		r.passwords = append(r.passwords, password{
			plain: plain, values: encrypt("password: " + plain),
			secret: encrypt(passwordSecret("prod-ks", plain)), rejectedSecret: encrypt(rejectedSecret("prod-ks", plain)),
		})
	}
	secret := fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {identity.agekey: %q}}", keySecret, key)
	return errors.Join(err, r.create(localcluster.RuntimeNamespace, secret))
}

func runTool(input, tool string, args ...string) (string, error) {
	program, err := localcluster.FindTool(tool)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", tool, err, &stderr)
	}
	return string(output), nil
}

// checkMasked demands that a text shows no password, plain or in base64.
func (r *rig) checkMasked(text []byte) error {
	for _, p := range r.passwords {
		for _, form := range []string{p.plain, base64.RawStdEncoding.EncodeToString([]byte(p.plain))} {
			if at := bytes.Index(text, []byte(form)); at >= 0 {
				return fmt.Errorf("a decrypted value shows in %q", text[max(0, at-200):at+len(form)])
			}
		}
	}
	return nil
}
