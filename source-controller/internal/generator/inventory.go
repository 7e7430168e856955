package generator

import (
	"context"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/manifest/suspension"
)

type entry = sourcev1.ExternalArtifactReference

// offer puts the newest artifacts in the status, and names those whose files have changed.
func offer(p *pass, in *inputs, externals map[string]*sourcev1.ExternalArtifact) (changed []string) {
	status := &p.Object.Status
	var inventory []entry
	for name, external := range externals {
		old, newest := status.Find(name), p.State.made[name].artifact
		paused := suspension.Read(external.Annotations, p.Now())
		p.WakeAt(paused.Until)
		switch {
		case old != nil && paused.Active && owns(p.Object, external):
			kept := *old
			if kept.Pending = nil; newest != nil && newest.Digest != old.Digest {
				kept.Pending = newest
			}
			inventory = append(inventory, kept)
		case newest != nil:
			inventory = append(inventory, successor(old, external, newest))
			if old == nil || old.Digest != newest.Digest {
				changed = append(changed, name)
			}
		}
	}
	slices.SortFunc(inventory, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	status.Inventory, status.ObservedSources = inventory, in.observed
	status.ObservedSourcesDigest, status.ObservedSpecDigest = in.digest, p.Object.Spec.Digest()
	slices.Sort(changed)
	return changed
}

func successor(old *entry, external *sourcev1.ExternalArtifact, newest *core.Artifact) entry {
	next := entry{
		Name: external.Name, Namespace: external.Namespace, Digest: newest.Digest, Filename: path.Base(newest.Path), URL: newest.URL,
		Revision: newest.Revision, OriginRevision: newest.Metadata[sourcev1.OriginRevisionKey], LastUpdateTime: newest.LastUpdateTime, Size: *newest.Size,
	}
	if old != nil && old.Digest == next.Digest && old.Revision == next.Revision {
		next.LastUpdateTime = old.LastUpdateTime
	}
	return next
}

// updateURLs follows a change of the store's address.
func (r *reconciler) updateURLs(status *sourcev1.ArtifactGeneratorStatus) {
	for i := range status.Inventory {
		status.Inventory[i].URL = r.Store.URL(status.Inventory[i].Artifact())
	}
}

// onOffer returns the artifact that consumers of an ExternalArtifact are given, or nil.
func (r *reconciler) onOffer(external *sourcev1.ExternalArtifact) *core.Artifact {
	var generator sourcev1.ArtifactGenerator
	key := client.ObjectKey{Namespace: external.Namespace, Name: external.Generator()}
	// The cache has it at hand, so there is nothing to cancel.
	if r.client.Get(context.Background(), key, &generator, client.UnsafeDisableDeepCopy) != nil {
		return external.Status.Artifact
	}
	if found := generator.Status.Find(external.Name); found != nil {
		return found.Artifact()
	}
	return nil
}
