package ocirepository

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/remote/registry/cosign"
)

// sourceVerifiedCondition is present while spec.verify is set.
const sourceVerifiedCondition = "SourceVerified"

// question is all that a verdict depends on.
type question struct{ repository, digest, keysVersion string }

type verdict struct {
	question
	signer string
}

// verify reads signatures only when the question is new, or a reconcile was asked for.
func (r *reconciler) verify(ctx context.Context, p *pass, repository *registry.Repository, digest string) error {
	spec := p.Object.Spec.Verification
	if spec == nil {
		p.Forget(sourceVerifiedCondition)
		return nil
	}
	secret, err := r.refs.Secret(ctx, p.Watches, p.Object.Namespace, spec.SecretRef.Name)
	if err != nil {
		return refuse(p, fmt.Errorf("verify.secretRef: %w", err))
	}
	if asked := (question{repository.String(), digest, secret.Version}); p.State.verified.question != asked || p.Requested {
		p.State.verified = verdict{}
		keys, err := cosign.ParseKeys(secret.Entries)
		if err != nil {
			return refuse(p, fmt.Errorf("verify.secretRef: Secret %s: %w", spec.SecretRef.Name, err))
		}
		signer, err := keys.Verify(ctx, repository, digest)
		if errors.Is(err, cosign.ErrUntrusted) {
			return refuse(p, err)
		} else if err != nil {
			p.Observe(sourceVerifiedCondition, metav1.ConditionUnknown, pullFailedReason, err.Error())
			return err
		}
		p.State.verified = verdict{asked, signer}
	}
	p.Observe(sourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason, digest+" is signed by "+p.State.verified.signer)
	return nil
}

func refuse(p *pass, err error) error {
	p.Observe(sourceVerifiedCondition, metav1.ConditionFalse, verificationFailedReason, err.Error())
	return errclass.Retry(verificationFailedReason, err)
}
