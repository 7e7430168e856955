package decrypt

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/getsops/sops/v3/logging"
)

func TestEditedFiles(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	encrypted := key.encrypt(t, "a.yaml", secretManifest+"    user: admin\n", onlyData)
	lenient := must(New(Options{}, Keys{Own: key.entries()}, true))
	const ignoreMAC = "spec.decryption.ignoreMAC"
	for _, tc := range []struct {
		reason, pattern, replacement, want string
		// waived means that ignoreMAC accepts the file.
		waived bool
	}{
		{"the MAC covers plain values", "name: database", "name: other", ignoreMAC, true},
		{"the MAC covers a removal", `    user: .*\n`, "", ignoreMAC, true},
		{"the MAC cannot be removed", `    mac: .*\n`, "", ignoreMAC, true},
		{"the MAC covers the date", `lastmodified: "\d+`, `lastmodified: "1999`, ignoreMAC, true},
		{"a value is bound to its key", "password:", "token:", "stringData.token cannot be decrypted", false},
		{"a value typed in by hand is not quoted", `user: .*`, "user: " + password, "stringData.user should be encrypted", false},
		{"nor is a number", `user: .*`, "user: 5", "sops did not write", false},
		{"nor is text that reads as an alias", `user: .*`, "user: *" + password, "not valid YAML", false},
		{"nor is text that fails as a number", `type:str\]`, "type:int]", "stringData.password cannot be decrypted", false},
		{"the library panics on this type", `type:str\]`, "type:bytes]", "malformed", false},
		{"an alias could loop", `name: database`, "name: &a [*a]", "line 4 holds an alias", false},
		{"broken YAML gives a line", `name: database`, "name: a: b", "line 4 is not valid YAML", false},
		{"a damaged data key is told from a missing one", `(-----BEGIN AGE.*\n\s+)....`, "${1}AAAA", "data key is damaged", false},
		{"metadata must parse", `lastmodified: .*`, "lastmodified: never", "metadata is malformed", false},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			edited := regexp.MustCompile(tc.pattern).ReplaceAllString(encrypted, tc.replacement)
			wantRefusal(t, key.decryptor(), edited, tc.want)
			if !tc.waived {
				wantRefusal(t, lenient, edited, tc.want)
			} else if plain, err := lenient.Decrypt(t.Context(), "a.yaml", []byte(edited), nil); !strings.Contains(string(plain), password) {
				t.Errorf("with ignoreMAC: got %q, %v", plain, err)
			}
		})
	}
	t.Run("ciphertext outside the file's rule never passes", func(t *testing.T) {
		t.Parallel()
		wantRefusal(t, lenient, strings.Replace(encrypted, "stringData:", "spec:", 1), "spec.password is still encrypted")
	})
}

func TestEveryFormatChecksItsMAC(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	for name, plain := range map[string]string{
		"a.json": `{"a": "1", "b_unencrypted": "original"}`,
		"a.env":  "A=1\nB_unencrypted=original\n",
		"a.ini":  "[s]\na = 1\nb_unencrypted = original\n",
	} {
		wantRefusal(t, key.decryptor(), strings.Replace(key.encrypt(t, name, plain), "original", "edited", 1), "MAC does not match")
	}
}

func TestLibraryDoesNotLog(t *testing.T) {
	t.Parallel()
	if len(logging.Loggers) == 0 {
		t.Fatal("the library no longer registers its loggers")
	}
	for name, logger := range logging.Loggers {
		if logger.Out != io.Discard {
			t.Errorf("%s has an output", name)
		}
	}
}
