package subjects_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/subjects"
	"fairlead.dev/internal/manifest"
)

// kinds serves all but Unknown, and does not answer for Unreachable.
type kinds struct{}

func (k kinds) LookupAnyVersion(ctx context.Context, gvk schema.GroupVersionKind) (cluster.Mapping, error) {
	return k.Lookup(ctx, gvk)
}

func (kinds) Lookup(_ context.Context, gvk schema.GroupVersionKind) (cluster.Mapping, error) {
	switch gvk.Kind {
	case "Unknown":
		return cluster.Mapping{}, errors.New("not served")
	case "Unreachable":
		return cluster.Mapping{}, &url.Error{Op: "Get", Err: errors.New("refused")}
	}
	return cluster.Mapping{Resource: gvk.GroupVersion().WithResource(strings.ToLower(gvk.Kind) + "s"), Namespaced: true}, nil
}

func item(t *testing.T, apiVersion, kind, name string, spec map[string]any) apply.Item {
	t.Helper()
	metadata := map[string]any{"name": name, "namespace": "ns"}
	obj, err := manifest.New(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec}, "")
	if err != nil {
		t.Fatal(err)
	}
	mapping, _ := kinds{}.Lookup(t.Context(), obj.GroupVersionKind())
	return apply.Item{Location: mapping.Locate(obj.ID), Manifest: obj}
}

func describe(result subjects.Result) []string {
	var lines []string
	for _, subject := range result.Subjects {
		line := subject.Name
		if subject.Gates {
			line += " gates"
		}
		if verdict := subject.IfAbsent; verdict != nil {
			line += fmt.Sprintf(" [%s]", verdict.Message)
		}
		lines = append(lines, line)
	}
	return append(lines, result.Unlocated...)
}

func TestList(t *testing.T) {
	t.Parallel()
	web := item(t, "apps/v1", "Deployment", "web", map[string]any{})
	plain := item(t, "batch/v1", "Job", "plain", map[string]any{})
	once := item(t, "batch/v1", "Job", "once", map[string]any{"ttlSecondsAfterFinished": int64(5)})
	child := item(t, "kustomize.fairlead.dev/v1", "Kustomization", "child", map[string]any{})
	round := func(item apply.Item, verdict converge.Verdict) *subjects.Revision {
		return &subjects.Revision{Outcomes: []converge.Outcome{{Item: item, Verdict: verdict}}}
	}
	recorded := func(item apply.Item, state inventory.JobState) inventory.Set {
		return inventory.Set{item.ID: {Job: state}}
	}
	checks := func(item apply.Item) []core.ObjectReference {
		return []core.ObjectReference{{Kind: item.Kind, Name: item.Name}}
	}
	const lost, rerun = "the Job is gone, and was never seen to complete", "; change it or request a reconcile to run it again"
	type request = subjects.Request

	for name, c := range map[string]struct {
		request request
		want    []string
	}{
		"an object is followed":     {request{Revision: round(web, converge.InSync)}, []string{"web"}},
		"wait waits for it":         {request{Revision: round(web, converge.InSync), Wait: true}, []string{"web gates"}},
		"so does a health check":    {request{Revision: round(web, converge.InSync), HealthChecks: checks(web)}, []string{"web gates"}},
		"but not for a held object": {request{Revision: round(web, converge.Held), HealthChecks: checks(web)}, nil},
		"nor for the app itself":    {request{Revision: round(web, converge.InSync), Wait: true, Self: web.ID}, nil},
		"another app's object is left out": {
			request{Revision: &subjects.Revision{Outcomes: []converge.Outcome{{Item: web, UID: "1", Owner: tracker.Owner{Install: "other"}}}}}, nil,
		},
		"a wave leaves out the health checks": {
			request{HealthChecks: checks(once), Revision: &subjects.Revision{
				Unchecked: []apply.Item{web, plain}, InWave: func(obj manifest.Object) bool { return obj.Name == "web" },
			}},
			[]string{"web gates", "plain"},
		},
		"a held child fails wait": {
			request{Wait: true, Revision: &subjects.Revision{Withheld: []manifest.Object{child.Manifest}}},
			[]string{"child gates [it is held; status.translation says why]"},
		},
		"a removed Job with no mark is complete": {
			request{Revision: round(once, converge.Skipped), Inventory: recorded(once, inventory.JobComplete), HealthChecks: checks(once)}, nil,
		},
		"one that was not seen to complete is not": {
			request{Revision: round(once, converge.Skipped), Inventory: recorded(once, inventory.JobIncomplete), HealthChecks: checks(once)},
			[]string{"once gates [" + lost + rerun + "]"},
		},
		"one that failed stays failed": {
			request{Revision: round(once, converge.Skipped), Inventory: recorded(once, inventory.JobFailed)},
			[]string{"once [the Job failed, and its TTL has removed it" + rerun + "]"},
		},
		"one with no TTL is left to drift repair": {
			request{Revision: round(plain, converge.Drifted), Inventory: recorded(plain, inventory.JobIncomplete)}, []string{"plain"},
		},
		"a chart's Job runs again with an upgrade": {
			request{Atomic: true, Revision: &subjects.Revision{Unchecked: []apply.Item{once}}, Inventory: recorded(once, inventory.JobIncomplete)},
			[]string{"once [" + lost + "; the next upgrade runs it again]"},
		},
		"the inventory stands in for a revision": {
			request{Inventory: inventory.Set{web.ID: {}, once.ID: {}, plain.ID: {Job: inventory.JobIncomplete}}},
			[]string{"once []", "plain [" + lost + rerun + "]", "web [it no longer exists]"},
		},
		"a health check that cannot be located says why": {
			request{HealthChecks: []core.ObjectReference{{Kind: "Unknown", Name: "a"}, {APIVersion: "test/v1", Kind: "Unknown", Name: "b"}}},
			[]string{"Unknown/a: its entry in healthChecks needs an apiVersion", "Unknown/b: not served"},
		},
	} {
		c.request.Kinds, c.request.Namespace = kinds{}, "ns"
		result, err := subjects.List(t.Context(), c.request)
		if got := slices.Sorted(slices.Values(describe(result))); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(c.want))) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAnOutageEndsTheList(t *testing.T) {
	t.Parallel()
	checks := []core.ObjectReference{{APIVersion: "test/v1", Kind: "Unreachable", Name: "a"}, {Kind: "Pod", Name: "b"}}
	result, err := subjects.List(t.Context(), subjects.Request{Kinds: kinds{}, HealthChecks: checks})
	if !errors.Is(err, cluster.ErrUnreachable) || len(result.Subjects) > 0 {
		t.Errorf("got %v and %v", result, err)
	}
}
