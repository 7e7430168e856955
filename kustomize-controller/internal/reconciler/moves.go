package reconciler

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/claims"
)

func (b *backend) place() claims.Place {
	return claims.Place{Cluster: b.Target.Cluster, Identity: b.Cluster}
}

// Receivers implements delivery.Moves.
func (b *backend) Receivers(
	ctx context.Context, ids []manifest.ID, applied []converge.Outcome, leaving []plan.Step,
) (map[manifest.ID]delivery.Claim, error) {
	question := claims.Question{Asker: b.ks, Place: b.place(), Now: b.Now(), Watches: b.Watches, IDs: ids, Leaving: map[types.NamespacedName]bool{}}
	for _, step := range leaving {
		if step.GroupKind() == claims.KustomizationKind {
			question.Leaving[types.NamespacedName{Namespace: step.Namespace, Name: step.Name}] = true
		}
	}
	// The children are those that were applied to this cluster, or that will be once they are no longer held.
	var objects []manifest.Object
	for _, outcome := range applied {
		if outcome.Verdict == converge.InSync {
			objects = append(objects, outcome.Item.Manifest)
		}
	}
	if b.candidate != nil {
		objects = append(objects, b.candidate.Withheld...)
	}
	if b.Target.Host == "" {
		question.Children = claims.Children(objects)
	}
	found, err := b.claims.Receivers(ctx, question)
	converted := make(map[manifest.ID]delivery.Claim, len(found))
	for id, claim := range found {
		converted[id] = delivery.Claim(claim)
	}
	return converted, err
}

// MayAdopt implements delivery.Moves.
func (b *backend) MayAdopt(ctx context.Context, id manifest.ID, from types.NamespacedName) (bool, error) {
	// Pruning follows the apply, so to wait for such an owner would be to wait for ever.
	if leaving, err := b.isAboutToPrune(ctx, from); leaving || err != nil {
		return leaving, err
	}
	wanted, err := b.claims.StillWants(ctx, b.Watches, from, b.place(), id)
	return !wanted, err
}

// isAboutToPrune reports whether a Kustomization is a child that the admitted build drops, or goes with one.
func (b *backend) isAboutToPrune(ctx context.Context, name types.NamespacedName) (bool, error) {
	for generation := 0; generation < claims.MaxGenerations && b.Spec.Prune && b.IsLocal() && name.Name != ""; generation++ {
		id := claims.IDOf(name)
		ks, err := b.claims.Follow(ctx, b.Watches, name)
		if ks == nil || generation > 0 && !ks.Spec.DeletesObjects() {
			return false, err
		}
		isDeclared := slices.ContainsFunc(b.state.admitted.Declared(), func(obj manifest.Object) bool { return obj.ID == id })
		if isDeclared || b.Target.Tracker.Stamp(ks).Directives.NoPrune {
			return false, nil
		}
		if name = claims.ParentOf(ks); name == b.Name {
			entry, recorded := b.Inventory[id]
			return recorded && !entry.Keep, nil
		}
	}
	return false, nil
}

// CheckNotSuperseded implements delivery.Moves.
func (b *backend) CheckNotSuperseded(ctx context.Context) error {
	source, err := b.builder.Source(ctx, b.Watches, b.ks)
	if err == nil && source.Artifact.Digest != b.inputs.Source.Artifact.Digest {
		return errclass.Wait(meta.ProgressingReason, errors.New("a newer revision has arrived"))
	}
	return err
}
