package reconciler

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/helm-controller/internal/chartsource"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/delivery"
)

const reasonValuesFailed = "ValuesFailed"

// findWant costs no request and no chart load.
func (b *backend) findWant(ctx context.Context) (delivery.Inputs, error) {
	source, err := b.chart.Find(ctx)
	if err != nil {
		return delivery.Inputs{}, err
	}
	inputs := delivery.Inputs{Source: source.Origin, Artifact: source.Artifact, Applies: core.Artifact{Revision: source.Revision}}
	found, err := b.gather(ctx, source)
	if inputs.Missing = err; err != nil {
		return inputs, nil
	}
	if inputs.Versions = found.Versions; b.Spec.Sync.Gates() {
		key, err := b.Key(ctx)
		if err != nil {
			return inputs, err
		}
		found.Content = found.Identify(b.hr, key)
	} else {
		b.Status.Admitted = nil
	}
	b.want, b.state.want = found, found
	return inputs, nil
}

func (b *backend) gather(ctx context.Context, chart chartsource.Source) (*desired.Release, error) {
	inputs, err := desired.Gather(ctx, b.Watches, b.Keyring, b.hr, chart)
	if err != nil {
		return nil, err
	}
	return desired.New(b.hr, inputs, b.state.want, b.state.secrets)
}

func (b *backend) observed() desired.Observed {
	return desired.Observed{
		HelmRelease: b.hr, Stored: b.stored, Wanted: b.want, IsOnRecord: b.record().Newest() != nil,
		IsAsWanted: func() bool {
			return b.stored.Revisions[0].UID == b.state.settled || b.want != nil && b.record().StateFor(b.want).Matches
		},
	}
}

// knowsSecrets reports whether a plan may show the old values of a revision that has looked up a Secret.
func (b *backend) knowsSecrets() bool {
	made, newest := b.state.lookedUp, b.record().Newest()
	return made != nil && newest != nil && made.Version == newest.Version && made.LastDeployed.Equal(&newest.LastDeployed) &&
		!helmrevision.HasSecretInputs(&b.hr.Spec)
}

func (b *backend) build() helm.Build { return b.state.tracer.Build(b.observed()) }
