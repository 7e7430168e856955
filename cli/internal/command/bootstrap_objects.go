package command

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/internal/view/model"
)

// moveReason suspends the Kustomization while its source and its path do not belong together.
const moveReason = "fairlead bootstrap is changing the path; run it again to finish"

func (b *bootstrap) run(ctx context.Context, s *session.Session, timeout time.Duration) error {
	writer, err := s.Client()
	if err != nil {
		return err
	}
	objects, err := connect(s)
	if err != nil {
		return err
	}
	app, live, err := b.kustomization(ctx, writer)
	if err != nil {
		return err
	}
	source := b.object("source.fairlead.dev/v1", "GitRepository", map[string]any{"url": b.url, "interval": b.interval.String()})
	if err := b.connectSource(ctx, writer, source); err != nil {
		return err
	}
	held, err := b.holdForMove(ctx, s, objects, live, timeout)
	if err != nil {
		return err
	}
	// The source must have its new artifact before a new path is built from it.
	for _, obj := range []*unstructured.Unstructured{source, app} {
		if err := writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.ForceOwnership); err != nil {
			return err
		}
		if obj == app && held {
			if err := objects.Resume(ctx, model.RefOf(app)); err != nil {
				return err
			}
		}
		if err := reconcile(ctx, s, objects, model.RefOf(obj), timeout); err != nil {
			return err
		}
	}
	return nil
}

// kustomization returns the one to apply and the live one, which has no UID if there is none. What no flag names stays as it is.
func (b *bootstrap) kustomization(ctx context.Context, reader client.Client) (app, live *unstructured.Unstructured, err error) {
	const apiVersion, kind = "kustomize.fairlead.dev/v1", "Kustomization"
	spec := map[string]any{"sourceRef": map[string]any{"kind": "GitRepository", "name": b.name}, "path": b.path, "interval": "10m", "prune": true}
	app, live = b.object(apiVersion, kind, spec), b.object(apiVersion, kind, map[string]any{})
	if err := reader.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
		return app, live, client.IgnoreNotFound(err)
	}
	ref, _, _ := unstructured.NestedStringMap(live.Object, "spec", "sourceRef")
	if ref["kind"] != "GitRepository" || ref["name"] != b.name || cmp.Or(ref["namespace"], installation.Namespace) != installation.Namespace {
		return nil, nil, fmt.Errorf("%s exists and follows another source; choose another --name", model.RefOf(live))
	}
	for _, field := range []string{"interval", "prune"} {
		spec[field], _, _ = unstructured.NestedFieldNoCopy(live.Object, "spec", field)
	}
	return app, live, nil
}

// holdForMove keeps the old path from being applied, and pruned against, with the new source's files.
// It reports whether bootstrap has the Kustomization suspended, since now or since an interrupted run.
func (b *bootstrap) holdForMove(ctx context.Context, s *session.Session, objects *model.Client, live *unstructured.Unstructured, timeout time.Duration) (bool, error) {
	path, _, _ := unstructured.NestedString(live.Object, "spec", "path")
	bySpec, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
	switch {
	case bySpec:
		return false, nil
	case live.GetAnnotations()[core.SuspendAnnotation] == moveReason:
	case live.GetUID() == "" || path == b.path || suspension.Read(live.GetAnnotations(), time.Now()).Active:
		return false, nil
	default:
		if err := objects.Suspend(ctx, model.RefOf(live), moveReason, time.Time{}); err != nil {
			return false, err
		}
	}
	s.Notef("%s is suspended until its source and its path have both changed.", model.RefOf(live))
	return true, await(ctx, s, timeout, "waiting for the suspension", func() (string, error) {
		seen, err := objects.Get(ctx, model.RefOf(live))
		if err != nil {
			return "", err
		}
		conditions, _, _ := unstructured.NestedSlice(seen.Object, "status", "conditions")
		for _, entry := range conditions {
			if condition, _ := entry.(map[string]any); condition["type"] == core.SuspendedCondition && condition["status"] == "True" {
				return "", nil
			}
		}
		return "kustomize-controller has not confirmed it", nil
	})
}

// connectSource stores the credentials, and gives source its branch and its Secret. What was not given stays
// as it is, except that old credentials never go to another server.
func (b *bootstrap) connectSource(ctx context.Context, writer client.Client, source *unstructured.Unstructured) error {
	live := b.object(source.GetAPIVersion(), source.GetKind(), map[string]any{})
	if err := writer.Get(ctx, client.ObjectKeyFromObject(live), live); client.IgnoreNotFound(err) != nil {
		return err
	}
	spec, before := source.Object["spec"].(map[string]any), live.Object["spec"].(map[string]any)
	if before["interval"] != nil && !b.intervalGiven {
		spec["interval"] = before["interval"]
	}
	if b.branch != "" {
		ref, _ := before["ref"].(map[string]any)
		for _, pin := range slices.Sorted(maps.Keys(ref)) {
			if pin != "branch" {
				return fmt.Errorf("%s has spec.ref.%s, which would overrule --branch; remove it first", model.RefOf(live), pin)
			}
		}
		spec["ref"] = map[string]any{"branch": b.branch}
	} else if before["ref"] != nil {
		spec["ref"] = before["ref"]
	}
	server := serverOf(b.url)
	moved := before["url"] != nil && serverOf(fmt.Sprint(before["url"])) != server
	if len(b.secret) == 0 {
		switch {
		case before["secretRef"] != nil && moved:
			return fmt.Errorf("the credentials of %s are for another server; give new ones, or choose another --name", model.RefOf(live))
		case before["secretRef"] != nil:
			spec["secretRef"] = before["secretRef"]
		}
		return nil
	}
	// Each server has a Secret of its own, so that none sees another's credentials during a move.
	name := fmt.Sprintf("%s-git-%.4x", b.name, sha256.Sum256([]byte(server)))
	spec["secretRef"] = map[string]any{"name": name}
	return writer.Apply(ctx, corev1ac.Secret(name, installation.Namespace).WithData(b.secret), client.ForceOwnership)
}

// serverOf cuts a URL down to its scheme and host.
func serverOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

func (b *bootstrap) object(apiVersion, kind string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "spec": spec,
		"metadata": map[string]any{"name": b.name, "namespace": installation.Namespace},
	}}
}
