package generator

import (
	"context"
	"errors"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/sources"
)

// mirror shows in an ExternalArtifact's status what its generator offers, for
// people, alerts and other projects' controllers.
type mirror struct {
	sources *sources.Reader
}

// Drives implements lifecycle.Selective. The status of any other is its publisher's.
func (mirror) Drives(external *sourcev1.ExternalArtifact) bool {
	return external.Generator() != "" && external.Generator() == ownerName(external)
}

// Reconcile implements lifecycle.Reconciler.
func (m mirror) Reconcile(ctx context.Context, p *lifecycle.Pass[*sourcev1.ExternalArtifact, struct{}]) (lifecycle.Result, error) {
	external, previous := p.Object, p.Object.Status.Artifact
	source, err := m.sources.Get(ctx, p.Watches, sources.Ref{Kind: sourcev1.ExternalArtifactKind, Namespace: external.Namespace, Name: external.Name})
	if errors.Is(err, sources.ErrNoArtifact) {
		// The generator reports its own trouble, and a watch may just be behind.
		external.Status.Artifact = nil
		return lifecycle.Result{}, &errclass.Error{Reason: core.SourceNotReadyReason, Class: errclass.Waiting, Err: err}
	} else if err != nil {
		return lifecycle.Result{}, err
	}
	external.Status.Artifact, p.Revision = source.Artifact.DeepCopy(), source.Artifact.Revision
	message := "Stored the artifact for " + p.Revision
	if previous == nil || previous.Digest != source.Artifact.Digest || previous.Revision != p.Revision {
		p.Event(newArtifactReason, message)
	}
	return lifecycle.Result{Message: message}, nil
}
