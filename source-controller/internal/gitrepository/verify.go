package gitrepository

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/git"
)

// sourceVerifiedCondition is present while spec.verify is set.
const sourceVerifiedCondition = "SourceVerified"

// trust is spec.verify with its keys. The zero value accepts everything.
type trust struct {
	mode sourcev1.GitVerificationMode
	keys *git.Keyring
	// version changes with the keys.
	version string
}

// verified is all that a verdict depends on.
type verified struct {
	mode    sourcev1.GitVerificationMode
	version string
	target  git.Target
}

func (r *reconciler) trustOf(ctx context.Context, p *pass) (trust, error) {
	spec := p.Object.Spec.Verification
	if spec == nil {
		p.Forget(sourceVerifiedCondition)
		return trust{}, nil
	}
	secret, err := r.refs.Secret(ctx, p.Watches, p.Object.Namespace, spec.SecretRef.Name)
	if err != nil {
		return trust{}, refuse(p, fmt.Errorf("verify.secretRef: %w", err))
	}
	keys, err := git.ParseKeyring(secret.Entries)
	if err != nil {
		return trust{}, refuse(p, fmt.Errorf("verify.secretRef: Secret %s: %w", spec.SecretRef.Name, err))
	}
	mode := spec.Mode
	if mode != sourcev1.VerifyTag && mode != sourcev1.VerifyTagAndHEAD {
		mode = sourcev1.VerifyHEAD
	}
	return trust{mode: mode, keys: keys, version: secret.Version}, nil
}

func (t trust) over(target git.Target) verified {
	if t.keys == nil {
		return verified{}
	}
	return verified{mode: t.mode, version: t.version, target: target}
}

func (t trust) observedMode() *sourcev1.GitVerificationMode {
	if t.keys == nil {
		return nil
	}
	return &t.mode
}

func (t trust) verify(p *pass, checkout *git.Checkout) error {
	if t.keys == nil {
		return nil
	}
	var findings []string
	if t.mode != sourcev1.VerifyHEAD {
		signer, err := checkout.VerifyTag(t.keys)
		if err != nil {
			return refuse(p, err)
		}
		findings = append(findings, fmt.Sprintf("%s is signed by %s", checkout.Ref, signer))
	}
	if t.mode != sourcev1.VerifyTag {
		signer, err := checkout.VerifyCommit(t.keys)
		if err != nil {
			return refuse(p, err)
		}
		findings = append(findings, fmt.Sprintf("commit %s is signed by %s", checkout.Commit, signer))
	}
	p.Observe(sourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason, strings.Join(findings, "; "))
	return nil
}

func refuse(p *pass, err error) error {
	p.Observe(sourceVerifiedCondition, metav1.ConditionFalse, verificationFailedReason, err.Error())
	return errclass.Retry(verificationFailedReason, err)
}
