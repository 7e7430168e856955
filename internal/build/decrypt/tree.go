package decrypt

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/stores"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/sopsfile"
)

var (
	errMAC = errors.New("the MAC does not match, so the file was changed after it was encrypted: " +
		"encrypt it again with sops, or set spec.decryption.ignoreMAC to accept such files")
	encryptedValue = regexp.MustCompile(`^` + regexp.QuoteMeta(sopsfile.ValuePrefix) + `data:.*,type:\w+\]$`)
)

// file is one call of Decrypt.
type file struct {
	*Decryptor
	secrets *redact.Set
}

// open decrypts documents that share one MAC, and removes their metadata.
func (f *file) open(ctx context.Context, documents sops.TreeBranches, layout stores.MetadataOpts) (sops.TreeBranches, error) {
	documents, metadata, err := stores.ExtractMetadata(documents, layout)
	if err != nil {
		return nil, fmt.Errorf("the SOPS metadata is malformed: %w", err)
	}
	key, err := f.keys.dataKey(ctx, metadata)
	if err != nil {
		return nil, err
	}
	cipher := &recordingCipher{Cipher: aes.NewCipher(), secrets: f.secrets}
	mac, err := sops.Tree{Branches: documents, Metadata: metadata}.Decrypt(key, cipher)
	if err != nil {
		return nil, cipher.explain(err)
	}
	if !f.ignoreMAC {
		signed, err := aes.NewCipher().Decrypt(metadata.MessageAuthenticationCode, key, metadata.LastModified.Format(time.RFC3339))
		if err != nil || signed != mac {
			return nil, errMAC
		}
	}
	for _, document := range documents {
		if path, found := findCiphertext(document); found {
			return nil, fmt.Errorf("%s is still encrypted: the file's SOPS metadata does not cover it", strings.Join(path, "."))
		}
	}
	return documents, nil
}

func findCiphertext(value any) (path []string, found bool) {
	switch value := value.(type) {
	case string:
		return nil, encryptedValue.MatchString(value)
	case []any:
		for _, item := range value {
			if path, found := findCiphertext(item); found {
				return path, true
			}
		}
	case sops.TreeBranch:
		for _, item := range value {
			if path, found := findCiphertext(item.Value); found {
				return slices.Insert(path, 0, fmt.Sprint(item.Key)), true
			}
		}
	}
	return nil, false
}

// recordingCipher sees exactly the values that were encrypted.
type recordingCipher struct {
	sops.Cipher
	secrets *redact.Set
	failure error
}

func (c *recordingCipher) Decrypt(ciphertext string, key []byte, path string) (any, error) {
	value, err := c.Cipher.Decrypt(ciphertext, key, path)
	if err != nil {
		field := strings.ReplaceAll(strings.TrimSuffix(path, ":"), ":", ".")
		c.failure = fmt.Errorf("the value of %s cannot be decrypted: it was changed or moved after the file was encrypted", field)
		if !strings.HasPrefix(ciphertext, sopsfile.ValuePrefix) {
			c.failure = fmt.Errorf("the value of %s should be encrypted but is not: edit the file with sops", field)
		}
		return nil, c.failure
	}
	if _, isComment := value.(sops.Comment); !isComment {
		addValue(c.secrets, value)
	}
	return value, nil
}

// explain replaces the library's error, which may quote a value. The library
// passes over a comment that fails, so the last failure need not be the cause.
func (c *recordingCipher) explain(err error) error {
	if c.failure != nil && strings.HasSuffix(err.Error(), c.failure.Error()) {
		return c.failure
	}
	return errors.New("the file holds a key or a value that sops did not write: edit the file with sops")
}
