package gitrepository

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/git"
)

// inputs are what a pass reads from the cluster. All of it comes from watches.
type inputs struct {
	remote *git.Remote
	trust  trust
	// included has one artifact for each entry of spec.include.
	included []core.Artifact
}

func (r *reconciler) gather(ctx context.Context, p *pass) (in inputs, err error) {
	if in.remote, err = r.remoteOf(ctx, p.Watches, p.Object); err != nil {
		return inputs{}, err
	}
	if in.trust, err = r.trustOf(ctx, p); err != nil {
		return inputs{}, err
	}
	in.included, err = r.includedBy(ctx, p)
	return in, err
}

func (r *reconciler) remoteOf(ctx context.Context, watches *watch.Subscriber, repository *sourcev1.GitRepository) (*git.Remote, error) {
	read := func(field string, ref *core.LocalObjectReference) (map[string][]byte, error) {
		if ref == nil {
			return nil, nil
		}
		secret, err := r.refs.Secret(ctx, watches, repository.Namespace, ref.Name)
		if err != nil {
			return nil, errclass.Retry(authenticationFailedReason, fmt.Errorf("%s: %w", field, err))
		}
		return secret.Entries, nil
	}
	credentials, err := read("secretRef", repository.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	proxy, err := read("proxySecretRef", repository.Spec.ProxySecretRef)
	if err != nil {
		return nil, err
	}
	var remote *git.Remote
	if repository.Spec.Provider == sourcev1.GitProviderGitHub {
		remote, err = git.NewAppRemote(repository.Spec.URL, credentials, proxy, &r.appTokens)
	} else {
		remote, err = git.NewRemote(repository.Spec.URL, credentials, proxy)
	}
	if errors.Is(err, git.ErrInvalidURL) {
		return nil, errclass.Terminal(meta.InvalidURLReason, err)
	}
	return remote, errclass.Retry(authenticationFailedReason, err)
}
