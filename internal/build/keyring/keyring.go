// Package keyring finds the SOPS keys that an object may use: those of its own
// Secret, and the controller-wide ones.
package keyring

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/decrypt"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
)

// Options are the operator's settings.
type Options struct {
	decryption   decrypt.Options
	sharedSecret string
}

// BindFlags adds the flags that set o.
func (o *Options) BindFlags(flags *pflag.FlagSet) {
	o.decryption.BindFlags(flags)
	flags.StringVar(&o.sharedSecret, "sops-secret", "", "A Secret in the controller's namespace with SOPS keys that every object may use.")
}

// Keyring reads keys by watch.
type Keyring struct {
	Options Options
	Refs    *refs.Reader
	// Namespace is the controller's own.
	Namespace string
}

// Keys are one object's keys at one moment.
type Keys struct {
	// Versions change whenever the keys do, and reveal nothing about them.
	Versions []string

	options decrypt.Options
	keys    decrypt.Keys
	spec    *core.Decryption
}

// Read returns the keys for an object in namespace. spec may be nil.
func (k Keyring) Read(ctx context.Context, sub *watch.Subscriber, namespace string, spec *core.Decryption) (Keys, error) {
	if spec == nil {
		return Keys{}, nil
	}
	var own, shared refs.Data
	var err error
	if spec.SecretRef != nil {
		if own, err = k.Refs.Secret(ctx, sub, namespace, spec.SecretRef.Name); err != nil {
			return Keys{}, fmt.Errorf("decryption: %w", err)
		}
	}
	if k.Options.sharedSecret != "" {
		shared, err = k.Refs.Secret(ctx, sub, k.Namespace, k.Options.sharedSecret)
		if err != nil && (spec.SecretRef == nil || !errors.Is(err, refs.ErrNotFound)) {
			return Keys{}, fmt.Errorf("decryption: the controller-wide keys: %w", err)
		}
	}
	return Keys{
		Versions: []string{own.Version, shared.Version},
		options:  k.Options.decryption, keys: decrypt.Keys{Own: own.Entries, Shared: shared.Entries}, spec: spec,
	}, nil
}

// Decryptor parses the keys. It returns nil if no decryption is configured.
func (k Keys) Decryptor() (*decrypt.Decryptor, error) {
	if k.spec == nil {
		return nil, nil
	}
	decryptor, err := decrypt.New(k.options, k.keys, k.spec.IgnoreMAC)
	if err != nil {
		return nil, fmt.Errorf("decryption: %w", err)
	}
	return decryptor, nil
}
