package decrypt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"
	"github.com/getsops/sops/v3/shamir"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/redact"
)

// maxListed bounds the recipients in a message.
const maxListed = 10

// keyring is our key service: it recovers a file's data key.
type keyring struct {
	age   ageKeys
	pgp   pgpKeys
	vault vaultService
	aws   awsService
	gcp   gcpService
	azure azureService

	timeout time.Duration
	// credentials are masked in errors, which quote what a service answered.
	credentials redact.Set
}

func newKeyring(opts Options, keys Keys, transport http.RoundTripper) (*keyring, error) {
	origins, err := opts.vaultOrigins()
	if err != nil {
		return nil, err
	}
	k := &keyring{timeout: limits.KeyServiceTimeout.Get()}
	base := service{client: newHTTPClient(transport), useIdentity: opts.AllowControllerIdentity, credentials: &k.credentials}
	k.vault.service, k.aws.service, k.gcp.service, k.azure.service = base, base, base, base
	k.vault.origins = origins
	// A key service takes one set of credentials, and the later one wins.
	if err := k.addAll(keys.Shared); err != nil {
		return nil, fmt.Errorf("the controller's SOPS Secret: %w", err)
	}
	if err := k.addAll(keys.Own); err != nil {
		return nil, fmt.Errorf("the decryption Secret: %w", err)
	}
	return k, nil
}

func (k *keyring) addAll(entries map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := k.add(name, entries[name]); err != nil {
			return fmt.Errorf("entry %q: %w", name, err)
		}
	}
	return nil
}

func (k *keyring) add(name string, data []byte) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
	}()
	switch {
	case strings.HasSuffix(name, ageSuffix):
		return k.age.add(data)
	case strings.HasSuffix(name, pgpSuffix):
		return k.pgp.add(name, data)
	case name == vaultEntry:
		return k.vault.configure(data)
	case name == awsEntry:
		return k.aws.configure(data)
	case name == gcpEntry:
		return k.gcp.configure(data)
	case name == azureEntry:
		return k.azure.configure(data)
	}
	return nil
}

// recipient is a master key that holds one group's share of the data key.
type recipient struct {
	keys.MasterKey
	group int
}

// recipients puts private keys first, so that no service is called without need.
func recipients(groups []sops.KeyGroup) []recipient {
	var local, remote []recipient
	for i, group := range groups {
		for _, key := range group {
			switch key.(type) {
			case *sopsage.MasterKey, *pgp.MasterKey:
				local = append(local, recipient{key, i})
			default:
				remote = append(remote, recipient{key, i})
			}
		}
	}
	return append(local, remote...)
}

func (k *keyring) dataKey(ctx context.Context, metadata sops.Metadata) ([]byte, error) {
	needed := 1
	if groups := len(metadata.KeyGroups); groups > 1 {
		needed = max(2, cmp.Or(metadata.ShamirThreshold, groups))
	}
	shares := map[int][]byte{}
	var failures []failure
	for _, candidate := range recipients(metadata.KeyGroups) {
		if shares[candidate.group] != nil {
			continue
		}
		share, err := k.unwrap(ctx, candidate.MasterKey)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && len(share) == 0 {
			err = errors.New("the answer holds no key")
		}
		if err != nil {
			failures = append(failures, failure{candidate, k.credentials.Text(err.Error())})
			continue
		}
		if needed == 1 {
			return share, nil
		}
		if shares[candidate.group] = share; len(shares) == needed {
			return combine(shares)
		}
	}
	failures = slices.DeleteFunc(failures, func(f failure) bool { return shares[f.group] != nil })
	return nil, errors.New(describeFailures(failures, len(shares), needed))
}

func combine(shares map[int][]byte) ([]byte, error) {
	key, err := shamir.Combine(slices.Collect(maps.Values(shares)))
	if err != nil {
		return nil, errors.New("the shares of the file's key groups do not fit together")
	}
	return key, nil
}

func (k *keyring) unwrap(ctx context.Context, key keys.MasterKey) (share []byte, err error) {
	err = limits.KeyServiceTimeout.Within(ctx, k.timeout, func(ctx context.Context) (err error) {
		share, err = k.unwrapByKind(ctx, key)
		return err
	})
	return share, err
}

func (k *keyring) unwrapByKind(ctx context.Context, key keys.MasterKey) ([]byte, error) {
	switch key := key.(type) {
	case *sopsage.MasterKey:
		return k.age.unwrap(key.EncryptedKey)
	case *pgp.MasterKey:
		return k.pgp.unwrap(key.EncryptedKey)
	case *hcvault.MasterKey:
		return k.vault.unwrap(ctx, key)
	case *kms.MasterKey:
		return k.aws.unwrap(ctx, key)
	case *gcpkms.MasterKey:
		return k.gcp.unwrap(ctx, key)
	case *azkv.MasterKey:
		return k.azure.unwrap(ctx, key)
	}
	return nil, errors.New("this kind of key is not supported")
}

type failure struct {
	recipient
	cause string
}

func describeFailures(failures []failure, opened, needed int) string {
	var listed []string
	for _, f := range failures[:min(len(failures), maxListed)] {
		listed = append(listed, fmt.Sprintf("%s %s (%s)", f.TypeToIdentifier(), oneLine(f.ToString()), oneLine(f.cause)))
	}
	if more := len(failures) - len(listed); more > 0 {
		listed = append(listed, fmt.Sprintf("and %d more", more))
	}
	if needed > 1 {
		return fmt.Sprintf("the keys open %d of the %d key groups that the file needs; the other groups' recipients are: %s",
			opened, needed, strings.Join(listed, "; "))
	}
	return "no key can decrypt the file; its recipients are: " + strings.Join(listed, "; ")
}

func oneLine(text string) string {
	const limit = 600
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
