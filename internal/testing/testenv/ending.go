package testenv

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	maxStatusLength = 3_000
	maxReportLength = 30_000
)

type report struct {
	t         testing.TB
	namespace string
}

// ReportOnFailure has a failed test print, once, the statuses of the Fairlead objects in a namespace or, given "", in all.
// Namespace sees to that by itself, so only a clean-up that deletes such objects has to call it first.
func (e *Env) ReportOnFailure(t testing.TB, namespace string) {
	if !t.Failed() {
		return
	}
	if _, done := e.reported.LoadOrStore(report{t, namespace}, true); done {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(apiVersions)) {
		if !strings.Contains(apiVersions[kind], ".fairlead.dev/") {
			continue
		}
		// The cluster may lack the kind, or have been stopped.
		objects, _ := e.list(ctx, namespace, kind)
		for _, obj := range objects {
			status, _ := json.Marshal(obj.Object["status"])
			fmt.Fprintf(&text, "\n%s/%s/%s, generation %d, terminating %t: %.*s",
				kind, obj.GetNamespace(), obj.GetName(), obj.GetGeneration(), obj.GetDeletionTimestamp() != nil, maxStatusLength, status)
		}
	}
	if text.Len() > 0 {
		t.Logf("statuses at the end of the test:%.*s", maxReportLength, &text)
	}
}

// RemoveAll is a clean-up that deletes the objects of some of Fairlead's kinds, so that they keep no controller busy.
func (s *Space) RemoveAll(kinds ...string) {
	s.env.ReportOnFailure(s.t, s.Namespace)
	ctx := context.Background()
	// Finalizing would cost as many requests as many a test makes.
	suspend := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null},"spec":{"suspend":true}}`))
	for _, kind := range kinds {
		objects, err := s.env.list(ctx, s.Namespace, kind)
		s.check(err)
		for _, obj := range objects {
			s.check(client.IgnoreNotFound(s.env.Client.Patch(ctx, &obj, suspend)))
		}
		for _, obj := range objects {
			s.check(client.IgnoreNotFound(s.env.Client.Delete(ctx, &obj)))
		}
	}
}

func (e *Env) list(ctx context.Context, namespace, kind string) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersions[kind], "kind": kind + "List"}}
	err := e.Client.List(ctx, list, client.InNamespace(namespace))
	return list.Items, err
}
