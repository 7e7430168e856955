package decrypt

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const (
	identityFlag = "allow-sops-controller-identity"
	vaultFlag    = "sops-vault-addresses"
)

// Options are the operator's settings. The zero value allows only what a Secret supplies.
type Options struct {
	// AllowControllerIdentity uses the process's own identity for a key service
	// that no Secret has credentials for.
	AllowControllerIdentity bool
	// VaultAddresses are the only Vault servers that are ever sent a token.
	VaultAddresses []string
}

// BindFlags adds the options to a controller's flags.
func (o *Options) BindFlags(fs *pflag.FlagSet) {
	fs.BoolVar(&o.AllowControllerIdentity, identityFlag, o.AllowControllerIdentity,
		"Let SOPS use the controller's own AWS, GCP, Azure or Vault identity where no Secret has credentials. Every tenant can then use it.")
	fs.Var((*vaultAddresses)(&o.VaultAddresses), vaultFlag,
		"The Vault servers that SOPS files may name, such as https://vault.example.com:8200, separated by commas.")
}

// vaultAddresses is a flag that refuses a bad address at start-up.
type vaultAddresses []string

func (v *vaultAddresses) String() string { return strings.Join(*v, ",") }
func (v *vaultAddresses) Type() string   { return "strings" }

func (v *vaultAddresses) Set(list string) error {
	for address := range strings.SplitSeq(list, ",") {
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		if _, err := parseVaultAddress(address); err != nil {
			return err
		}
		*v = append(*v, address)
	}
	return nil
}

func (o *Options) vaultOrigins() ([]string, error) {
	origins := make([]string, len(o.VaultAddresses))
	for i, address := range o.VaultAddresses {
		var err error
		if origins[i], err = parseVaultAddress(address); err != nil {
			return nil, fmt.Errorf("--%s: %w", vaultFlag, err)
		}
	}
	return origins, nil
}
