// Package decrypt opens SOPS files in memory, with the keys that it is given.
//
// The sops library reads the metadata, decrypts the values and computes the MAC.
// Its key sources are not used, because they fall back on the process's
// environment, files and programs. Nor are its stores, which would link the
// storage clients of "sops publish".
package decrypt

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/getsops/sops/v3/logging"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/sopsfile"
)

// The library's warnings quote the file.
func init() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// cacheSalt makes a cache key useless for guessing credentials.
var cacheSalt = rand.Text()

// Keys are the entries of the Secrets that hold private keys and credentials.
type Keys struct {
	// Own is the data of decryption.secretRef, and Shared that of the
	// controller-wide Secret. Either may be nil.
	Own, Shared map[string][]byte
}

// Decryptor decrypts files with one set of keys. It is safe for concurrent use.
type Decryptor struct {
	keys      *keyring
	ignoreMAC bool
	cacheKey  string
}

// New reads the keys, and calls no service. With ignoreMAC, files that were
// edited after their encryption are accepted.
func New(opts Options, keys Keys, ignoreMAC bool) (*Decryptor, error) {
	return newDecryptor(opts, keys, ignoreMAC, http.DefaultTransport)
}

func newDecryptor(opts Options, keys Keys, ignoreMAC bool, transport http.RoundTripper) (*Decryptor, error) {
	ring, err := newKeyring(opts, keys, transport)
	if err != nil {
		return nil, err
	}
	return &Decryptor{keys: ring, ignoreMAC: ignoreMAC, cacheKey: digest(opts, keys, ignoreMAC)}, nil
}

func digest(opts Options, keys Keys, ignoreMAC bool) string {
	text := fmt.Appendf(nil, "%t %t %q", ignoreMAC, opts.AllowControllerIdentity, opts.VaultAddresses)
	for _, entries := range []map[string][]byte{keys.Own, keys.Shared} {
		text = append(text, '\n')
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			text = fmt.Appendf(text, "%q %q ", name, entries[name])
		}
	}
	hash := hmac.New(sha256.New, []byte(cacheSalt))
	hash.Write(text)
	return hex.EncodeToString(hash.Sum(nil))
}

// CacheKey is equal for Decryptors with the same keys and settings. It means
// nothing outside this process.
func (d *Decryptor) CacheKey() string { return d.cacheKey }

// Decrypt returns the plain file in its own format, and adds the values that
// were encrypted to secrets, which may be nil. Content that is not encrypted is
// returned as it is. The path only helps to tell a binary file from JSON, and
// errors leave it to the caller to name the file.
func (d *Decryptor) Decrypt(ctx context.Context, path string, content []byte, secrets *redact.Set) (plain []byte, err error) {
	defer func() {
		// The library panics on some malformed files, and a panic may quote a value.
		if recover() != nil {
			plain, err = nil, errors.New("the SOPS file is malformed")
		}
	}()
	if secrets == nil {
		secrets = &redact.Set{}
	}
	file := &file{Decryptor: d, secrets: secrets}
	switch sopsfile.FormatOf(content) {
	case sopsfile.YAML:
		return file.decryptYAML(ctx, content)
	case sopsfile.JSON:
		return file.decryptJSON(ctx, path, content)
	case sopsfile.Dotenv:
		return file.decryptDotenv(ctx, content)
	case sopsfile.INI:
		return file.decryptINI(ctx, content)
	default:
		return content, nil
	}
}
