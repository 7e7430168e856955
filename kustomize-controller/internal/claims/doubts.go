package claims

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// A candidate whose files cannot be had might want anything. That doubt stops all
// of the asker's deletions, so it is raised only where a move is likely.

const (
	// firstFetch is how long a new Kustomization's source gets to publish an artifact.
	firstFetch = 2 * time.Minute
	// askAgain paces a doubt whose end no watch reports.
	askAgain = 5 * time.Second
)

// currentWishes builds c at its own artifact, and at the asker's if its source
// follows the same ref and may simply not have fetched that commit yet.
func (s *search) currentWishes(ctx context.Context, c candidate) []*wishes {
	own, err := s.builder.Source(ctx, s.Watches, c.Kustomization)
	switch _, class := errclass.Of(err); {
	case errors.Is(err, sources.ErrNoArtifact):
		return s.withoutArtifact(ctx, c, err)
	case class == errclass.Permanent:
		return nil
	case err != nil:
		return s.withoutFiles(ctx, c, own)
	}
	artifacts := []sources.Source{own}
	if s.sharesOrigin(own) && own.Artifact.Revision != s.source.Artifact.Revision {
		artifacts = append(artifacts, s.source)
	}
	if own.Generated != nil && own.Generated.Pending != nil {
		artifacts = append(artifacts, sources.Source{Artifact: *own.Generated.Pending})
	}
	// A wrong path could mean any folder, but hardly the asker's, unless the candidate is its successor.
	elsewhere := &s.Asker.Spec
	if c.isNew() || !s.sharesSource(c, own) {
		elsewhere = nil
	}
	all := s.ungeneratedWishes(ctx, c, own)
	for _, source := range artifacts {
		if w, err := s.wishesOf(ctx, s.Watches, c.Kustomization, source, s.Place.Cluster, elsewhere); err == nil {
			all = append(all, w)
		} else {
			all = append(all, s.withoutFiles(ctx, c, source)...)
		}
	}
	return append(all, s.awaitingGenerator(c, all)...)
}

func (s *search) sharesOrigin(source sources.Source) bool {
	return source.Origin != "" && source.Origin == s.source.Origin
}

func (s *search) sharesSource(c candidate, source sources.Source) bool {
	return s.sharesOrigin(source) || source.Generated != nil && source.IsRelated(s.source) || desired.SourceOf(c.Kustomization) == desired.SourceOf(s.Asker)
}

// isNew reports whether c has never applied anything.
func (c candidate) isNew() bool {
	stored := c.Status.Inventory
	return c.Status.LastAppliedRevision == "" && (stored == nil || len(stored.Entries) == 0)
}

// withoutArtifact serves a candidate whose source has published nothing. If a
// parent has just declared both, the same commit may have moved objects there.
func (s *search) withoutArtifact(ctx context.Context, c candidate, cause error) []*wishes {
	asker := client.ObjectKeyFromObject(s.Asker)
	if c.parent.Name == "" || !c.isNew() && c.name != asker {
		return nil
	}
	var all []*wishes
	if s.source.Artifact.Digest != "" {
		if w := s.builtWishes(ctx, s.Watches, c.Kustomization, s.source, s.Place.Cluster); w != nil {
			all = append(all, w)
		}
	}
	const doubt = "its source has no artifact yet"
	switch until := s.declaredAt(c).Add(firstFetch); {
	case c.parent == asker || c.name == asker:
		// The asker's own child, or its next spec, holds up nobody else and needs no bound.
		all = append(all, &wishes{anything: true, doubt: doubt})
	case s.Now.Before(until) && !errors.Is(cause, sources.ErrFailing):
		all = append(all, &wishes{anything: true, doubt: doubt, until: until})
	}
	return all
}

// declaredAt also has an answer for a child that its parent never gets to create.
func (s *search) declaredAt(c candidate) time.Time {
	if !c.CreationTimestamp.IsZero() {
		return c.CreationTimestamp.Time
	}
	since, found := s.unborn.Get(c.name)
	if !found {
		since = s.Now
		s.unborn.Put(c.name, since, 1)
	}
	return since
}

// withoutFiles serves a candidate whose artifact cannot be downloaded.
func (s *search) withoutFiles(ctx context.Context, c candidate, source sources.Source) []*wishes {
	if c.Namespace != s.Asker.Namespace && !s.sharesSource(c, source) {
		return nil
	}
	// What it wants of an artifact that it has applied, it has already.
	if inputs, err := s.builder.Gather(ctx, s.Watches, c.Kustomization, source); err == nil && inputs.ID == c.Status.AppliedInputs {
		return nil
	}
	return []*wishes{{anything: true, doubt: "its artifact cannot be downloaded", until: s.Now.Add(askAgain)}}
}
