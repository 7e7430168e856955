package helmchart

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry/cosign"
)

// sourceVerifiedCondition is present while spec.verify is set.
const sourceVerifiedCondition = "SourceVerified"

// trust is spec.verify with its keys. The zero value accepts everything.
type trust struct {
	keys *cosign.Keys
	// version changes with the keys.
	version string
}

// verified is all that a verdict depends on.
type verified struct {
	generation      int64
	version, digest string
}

func (j *job) trust(ctx context.Context, p *pass) (trust, error) {
	spec := j.chart.Spec.Verification
	if spec == nil {
		return trust{}, nil
	}
	secret, err := j.refs.Secret(ctx, j.watches, j.chart.Namespace, spec.SecretRef.Name)
	if err != nil {
		return trust{}, refuse(p, fmt.Errorf("verify.secretRef: %w", err))
	}
	keys, err := cosign.ParseKeys(secret.Entries)
	if err != nil {
		return trust{}, refuse(p, fmt.Errorf("verify.secretRef: Secret %s: %w", spec.SecretRef.Name, err))
	}
	return trust{keys: keys, version: secret.Version}, nil
}

// covers reports whether a manifest needs no further check.
func (t trust) covers(p *pass, digest string) bool {
	return t.keys == nil || p.State.verified == verified{p.Object.Generation, t.version, digest}
}

func (t trust) verify(ctx context.Context, p *pass, found offer) error {
	if t.covers(p, found.digest) {
		return nil
	}
	signer, err := t.keys.Verify(ctx, found.registry, found.digest)
	if err != nil {
		return refuse(p, fmt.Errorf("version %s: %w", found.version, err))
	}
	p.State.verified = verified{p.Object.Generation, t.version, found.digest}
	p.Observe(sourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason, fmt.Sprintf("%s@%s is signed by %s", found.registry, found.digest, signer))
	return nil
}

// refuseVerification is for sources whose charts have no signatures, where spec.verify must not pass for a check.
func refuseVerification(p *pass) error {
	if p.Object.Spec.Verification == nil {
		return nil
	}
	return refuse(p, errclass.Terminal(verificationFailedReason, errors.New("verify needs a HelmRepository of type oci: only a registry holds cosign signatures")))
}

func refuse(p *pass, err error) error {
	p.State.verified = verified{}
	p.Observe(sourceVerifiedCondition, metav1.ConditionFalse, verificationFailedReason, err.Error())
	return errclass.Retry(verificationFailedReason, err)
}
