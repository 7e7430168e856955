package ui

import (
	"context"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/view/model"
)

const (
	shownEvents = 50
	// maxScopes is how many watches a page may take before it watches each type across namespaces.
	maxScopes = 50
)

// detail is all that an object's page shows. It holds no spec and no annotations, which may carry credentials.
type detail struct {
	Summary    *model.Summary     `json:"summary,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Plan       *core.Plan         `json:"plan,omitempty"`
	Changes    []core.Change      `json:"changes,omitempty"`
	Releases   []helmv1.Snapshot  `json:"releases,omitempty"`
	Resources  []model.Node       `json:"resources,omitempty"`
	// Events are newest first.
	Events   []model.Event `json:"events,omitempty"`
	Problems []string      `json:"problems,omitempty"`
}

func (s *server) streamDetail(w http.ResponseWriter, r *http.Request) {
	kind, ref, ok := s.target(w, r)
	if !ok {
		return
	}
	ctx, changed, out := r.Context(), newBell(), newStream(w)
	go s.client.FollowObject(ctx, kind, ref, changed.ring)
	go s.client.FollowEvents(ctx, ref, changed.ring)
	followed := map[model.Scope]bool{}
	for {
		start := time.Now()
		page := s.readDetail(ctx, ref)
		if out.send(page) != nil {
			return
		}
		scopes := model.Node{Children: page.Resources}.Scopes()
		for scope := range scopes {
			if len(scopes) > maxScopes {
				scope.Namespace = s.objects.namespace
			}
			if !followed[scope] {
				followed[scope] = true
				go s.client.Follow(ctx, scope, changed.ring)
			}
		}
		// A large tree in a busy namespace must not keep the API server at work all the time.
		if !changed.wait(ctx, max(3*settle, 3*time.Since(start))) {
			return
		}
	}
}

func (s *server) readDetail(ctx context.Context, ref model.Ref) detail {
	obj, err := s.client.Get(ctx, ref)
	if err != nil {
		return detail{Problems: []string{s.explain(err)}}
	}
	summary, status := model.Summarize(obj), model.StatusOf(obj)
	maskSecrets(status.Plan)
	page := detail{Summary: &summary, Conditions: status.Conditions, Plan: status.Plan, Changes: status.Changes, Releases: status.History}
	tree, treeErr := s.client.Tree(ctx, ref)
	events, eventsErr := s.client.Events(ctx, ref)
	slices.Reverse(events)
	page.Resources, page.Events = tree.Children, events[:min(len(events), shownEvents)]
	for _, err := range []error{treeErr, eventsErr} {
		if err != nil {
			page.Problems = append(page.Problems, s.explain(err))
		}
	}
	return page
}
