package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/image-automation-controller/internal/message"
	"fairlead.dev/image-automation-controller/internal/update"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/forge"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/remote/outbound"
)

// inputs are what a run reads from the cluster. All of it comes from watches.
type inputs struct {
	root     string
	push     imagev1.PushSpec
	refspec  git.Refspec
	template *message.Template

	policies        update.Policies
	policiesVersion string

	remote              *git.Remote
	checkout, sourceRef git.Ref
	timeout             time.Duration
	author              git.Author
	// trusted holds the keys that the GitRepository asks of its commits, if the automation signs.
	trusted *git.Keyring

	// forge and pool are nil without pull requests.
	forge *forge.Forge
	pool  *outbound.Pool
}

func (in *inputs) close() {
	if in.pool != nil {
		in.pool.CloseIdleConnections()
	}
}

type entries = map[string][]byte

func (r *reconciler) gather(ctx context.Context, p *pass) (*inputs, error) {
	spec := p.Object.Spec
	in, err := readSpec(spec)
	if err != nil {
		return nil, err
	}
	source, err := r.sourceOf(ctx, p)
	if err != nil {
		return nil, err
	}
	in.timeout = core.DurationOr(source.spec.Timeout, time.Minute)
	in.sourceRef = refOf(source.spec.Reference)
	if in.checkout = in.sourceRef; spec.Git.Checkout != nil {
		in.checkout = refOf(&spec.Git.Checkout.Reference)
	}
	credentials, credentialsErr := r.secret(ctx, p, "the GitRepository's secretRef", source.namespace, source.spec.SecretRef)
	proxy, proxyErr := r.secret(ctx, p, "the GitRepository's proxySecretRef", source.namespace, source.spec.ProxySecretRef)
	if err := cmp.Or(credentialsErr, proxyErr); err != nil {
		return nil, errclass.Retry(authenticationFailedReason, err)
	}
	if source.spec.Provider == sourcev1.GitProviderGitHub {
		in.remote, err = git.NewAppRemote(source.spec.URL, credentials, proxy, &r.appTokens)
	} else {
		in.remote, err = git.NewRemote(source.spec.URL, credentials, proxy)
	}
	if errors.Is(err, git.ErrInvalidURL) {
		return nil, errclass.Terminal(meta.InvalidURLReason, err)
	} else if err != nil {
		return nil, errclass.Retry(authenticationFailedReason, err)
	}
	if err := r.readKeys(ctx, p, in, source); err != nil {
		return nil, errclass.Retry(signingFailedReason, err)
	}
	if err := r.connectForge(ctx, p, in, credentials, proxy); err != nil {
		return nil, errclass.Retry(pullRequestFailedReason, fmt.Errorf("git.pullRequest: %w", err))
	}
	return in, nil
}

func readSpec(spec imagev1.ImageUpdateAutomationSpec) (in *inputs, err error) {
	commit := spec.Git.Commit
	in = &inputs{root: ".", author: git.Author{Name: cmp.Or(strings.TrimSpace(commit.Author.Name), "Fairlead"), Email: commit.Author.Email}}
	if spec.Update != nil {
		if in.root = path.Clean(strings.TrimLeft(spec.Update.Path, "/")); strings.HasPrefix(in.root+"/", "../") {
			return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("update.path %q leaves the repository", spec.Update.Path))
		}
	}
	if spec.Git.Push != nil {
		in.push = *spec.Git.Push
	}
	if in.push.Branch != "" {
		if err := git.CheckBranchName(in.push.Branch); err != nil {
			return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("git.push.branch: %w", err))
		}
	}
	if in.push.Refspec != "" {
		if in.refspec, err = git.ParseRefspec(in.push.Refspec); err != nil {
			return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("git.push.refspec: %w", err))
		}
	}
	if commit.MessageTemplate != "" {
		in.template, err = message.Parse(commit.MessageTemplate)
	}
	return in, errclass.Terminal(invalidTemplateReason, err)
}

func refOf(ref *sourcev1.GitReference) git.Ref {
	if ref == nil {
		return git.Ref{}
	}
	return git.Ref{Branch: ref.Branch, Tag: ref.Tag, SemVer: ref.SemVer, Name: ref.Name, Commit: ref.Commit}
}

func (r *reconciler) secret(ctx context.Context, p *pass, field, namespace string, ref *core.LocalObjectReference) (entries, error) {
	if ref == nil {
		return nil, nil
	}
	secret, err := r.refs.Secret(ctx, p.Watches, namespace, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return secret.Entries, nil
}

func (r *reconciler) readKeys(ctx context.Context, p *pass, in *inputs, source source) error {
	key := p.Object.Spec.Git.Commit.SigningKey
	if key == nil {
		return nil
	}
	private, err := r.secret(ctx, p, "git.commit.signingKey", p.Object.Namespace, &key.SecretRef)
	if err != nil {
		return err
	}
	newSigner := git.NewPGPSigner
	if key.Type == imagev1.SigningKeySSH {
		newSigner = git.NewSSHSigner
	}
	if in.author.Signer, err = newSigner(private); err != nil {
		return fmt.Errorf("git.commit.signingKey: %w", err)
	}
	verification := source.spec.Verification
	if verification == nil || verification.Mode == sourcev1.VerifyTag {
		return nil
	}
	public, err := r.secret(ctx, p, "the GitRepository's verify", source.namespace, &verification.SecretRef)
	if err != nil {
		return err
	}
	if in.trusted, err = git.ParseKeyring(public); err != nil {
		return fmt.Errorf("the GitRepository's verify: %w", err)
	}
	return nil
}

// connectForge lends the GitRepository's token, App and client certificate only to that repository's own host.
func (r *reconciler) connectForge(ctx context.Context, p *pass, in *inputs, credentials, proxy entries) error {
	spec := p.Object.Spec.Git.PullRequest
	if spec == nil {
		return nil
	}
	own, err := r.secret(ctx, p, "secretRef", p.Object.Namespace, spec.SecretRef)
	if err != nil {
		return err
	}
	options := forge.Options{Provider: spec.Provider, Repository: in.remote.String(), Address: spec.Address, Token: strings.TrimSpace(string(own["token"]))}
	certs := entries{"ca.crt": fmt.Appendf(nil, "%s\n%s\n%s", own["ca.crt"], credentials["ca.crt"], credentials["caFile"])}
	if strings.TrimSpace(string(certs["ca.crt"])) == "" {
		clear(certs)
	}
	if spec.Address == "" && len(credentials["tls.crt"]) > 0 {
		certs["tls.crt"], certs["tls.key"] = credentials["tls.crt"], credentials["tls.key"]
	}
	if spec.Address == "" && spec.SecretRef == nil {
		options.Token = in.remote.Token()
		if spec.Provider == imagev1.ProviderGitHub {
			options.App = in.remote.App()
		}
	}
	if options.Token == "" && options.App == nil {
		return errors.New(`secretRef must name a Secret with a "token"`)
	}
	if len(certs) == 0 {
		certs = nil
	}
	if in.pool, err = outbound.NewPool(certs, proxy); err != nil {
		return err
	}
	options.Pool = in.pool
	in.forge, err = forge.Connect(options)
	return err
}
