package gitrepository

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/source-controller/internal/store"
)

// A lost artifact that is made again changes no status, so no watch tells of it.
const lostArtifactPoll = time.Second

// peer is what matters about a GitRepository to one that includes it.
type peer struct {
	includes []string
	artifact *core.Artifact
}

func newPeerPool(clients watch.Clients) *watch.Pool[peer] {
	project := func(obj *unstructured.Unstructured) peer {
		var repository sourcev1.GitRepository
		if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &repository) != nil {
			return peer{}
		}
		projected := peer{includes: includedNames(&repository)}
		if artifact := repository.Status.Artifact; artifact != nil && store.BelongsTo(artifact, ownerOf(&repository)) {
			projected.artifact = artifact
		}
		return projected
	}
	return watch.NewPool(clients, project, func(before, after peer) (bool, time.Duration) {
		return !reflect.DeepEqual(before, after), 0
	})
}

func includedNames(repository *sourcev1.GitRepository) []string {
	var names []string
	for _, include := range repository.Spec.Include {
		names = append(names, include.Repository.Name)
	}
	return names
}

// includedBy returns the artifacts that spec.include names, and has a change to any of them wake the pass's object.
func (r *reconciler) includedBy(ctx context.Context, p *pass) ([]core.Artifact, error) {
	names, namespace := includedNames(p.Object), p.Object.Namespace
	if len(names) == 0 {
		return nil, nil
	}
	feed := r.peers.Feed(ctx, p.Watches, watch.Scope{Resource: sourcev1.GroupVersion.WithResource("gitrepositories"), Namespace: namespace})
	lookUp := func(name string) (watch.View[peer], error) {
		return feed.Get(p.Watches, types.NamespacedName{Namespace: namespace, Name: name})
	}
	cycle := findCycle([]string{p.Object.Name}, names, map[string]bool{}, func(name string) []string {
		// A feed that fails here fails below too.
		view, _ := lookUp(name)
		return view.Item.includes
	})
	if cycle != nil {
		return nil, errclass.Terminal(core.DependencyCycleReason, fmt.Errorf("the includes form a cycle: %s", strings.Join(cycle, " -> ")))
	}

	artifacts := make([]core.Artifact, len(names))
	for i, name := range names {
		view, err := lookUp(name)
		switch {
		case err != nil:
			return nil, errclass.Retry(includeUnavailableReason, fmt.Errorf("include: reading GitRepository %s: %w", name, err))
		case !view.Found:
			return nil, errclass.Retry(includeUnavailableReason, fmt.Errorf("include: GitRepository %s not found", name))
		case view.Item.artifact == nil:
			return nil, errclass.Wait(includeUnavailableReason, fmt.Errorf("include: GitRepository %s has no artifact yet", name))
		case !r.Store.Holds(view.Item.artifact):
			p.WakeAt(p.Now().Add(lostArtifactPoll))
			return nil, errclass.Wait(includeUnavailableReason, fmt.Errorf("include: the artifact of GitRepository %s was lost and has not been made again yet", name))
		}
		artifacts[i] = *view.Item.artifact.DeepCopy()
	}
	return artifacts, nil
}

// findCycle extends trail through next until it is back at its start, or returns nil.
func findCycle(trail, next []string, seen map[string]bool, includesOf func(string) []string) []string {
	for _, name := range next {
		longer := append(slices.Clone(trail), name)
		if name == trail[0] {
			return longer
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		if cycle := findCycle(longer, includesOf(name), seen, includesOf); cycle != nil {
			return cycle
		}
	}
	return nil
}
