package helm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/delivery/plan"
)

// Build is a chart and its values.
type Build struct {
	Open   func(context.Context) (helmchart.Source, error)
	Values map[string]any
	// LearnPublic has Derived learn the words of the chart and the spec, if it turns out only in rendering that it needs them.
	LearnPublic func(context.Context)
}

// rendering is a revision that a worker process has rendered. Helm's actions take no finished manifest, so they get a
// placeholder chart, and the revision takes its place on the two ways out: to the client, and to the storage.
type rendering struct {
	*helmrevision.Rendered
	crdPolicy helmv1.CRDsPolicy
	// marker is all that the placeholder renders.
	marker string
}

func (r *rendering) placeholder() *chart.Chart {
	return &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "placeholder", Version: "0.0.0"},
		Templates: []*common.File{{Name: "templates/marker.yaml", Data: []byte(r.marker)}},
	}
}

// fill completes the revision that Helm has made of the placeholder. Helm goes on to run the hooks that it finds there.
func (r *rendering) fill(revision *releasev1.Release) error {
	if revision.Info.Status == releasecommon.StatusPendingUpgrade && revision.Version != r.Version {
		return errors.New("someone else has changed the release meanwhile")
	}
	revision.Chart, revision.Config = r.Chart, r.Config
	revision.Manifest, revision.Hooks, revision.Info.Notes = r.Manifest, r.Hooks, r.Info.Notes
	return nil
}

// render sets s.rendering. follows is the revision that an upgrade follows, or 0.
func (s *session) render(build Build, source helmchart.Source, follows int) (err error) {
	s.compatibility = CompatibilityOf(s.Spec)
	served, err := s.Connection.discover(s.started)
	if err != nil {
		return err
	}
	var foundSecret atomic.Bool
	request := helmrevision.Request{
		Chart: source, Values: build.Values, Spec: s.Spec, Follows: follows, Capabilities: served.capabilities, Lookup: s.lookup(&foundSecret),
		Name: s.Stored.Identity.ReleaseName, Namespace: s.Stored.Identity.TargetNamespace,
	}
	s.secretInputs = helmrevision.HasSecretInputs(s.Spec)
	if follows > 0 && s.Spec.Upgrade.PreserveValues {
		current := s.Stored.current()
		s.secretInputs = s.secretInputs || current.SecretInputs == "true"
		if request.Preserved, err = s.Connection.readRevision(s.Stored.Identity, current); err != nil {
			return err
		}
	}
	var rendered *helmrevision.Rendered
	s.inWorker(func() { rendered, err = request.Render(s.ctx) })
	if foundSecret.Load() {
		s.secretInputs, s.outcome.LookedUpOnly = true, !s.secretInputs
		build.LearnPublic(s.ctx)
	}
	if err != nil {
		if s.secretInputs {
			helmrevision.TraceError(s.Derived, err)
		}
		return err
	}
	s.reserveMemory(rendered.Size)
	if s.secretInputs {
		helmrevision.TraceRevision(s.Derived, rendered.Release)
	}
	s.rendering = &rendering{Rendered: rendered, crdPolicy: request.CRDPolicy(), marker: "# " + rand.Text()}
	return nil
}

// current is the revision that an upgrade starts from: the deployed one, or else the newest.
func (s *Stored) current() Revision {
	return s.Revisions[max(0, slices.IndexFunc(s.Revisions, func(r Revision) bool { return r.Status == releasecommon.StatusDeployed }))]
}

// lookup acts as the release's account, and sets foundSecret once it has given a Secret to a template.
func (s *session) lookup(foundSecret *atomic.Bool) helmrevision.Lookup {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := engine.NewLookupFunction(s.Connection.config)(apiVersion, kind, namespace, name)
		if helmrevision.ConcealLookup(found, s.Secrets) {
			foundSecret.Store(true)
		}
		return s.withoutUninstalled(found), err
	}
}

// errPreflightPassed ends a run of Helm's action that has found nothing in its way.
var errPreflightPassed = errors.New("the revision may go ahead")

// release runs Helm's install or upgrade. That cannot get far without the namespace and the CRDs,
// so if any is to be written, a preflight first finds out whether the revision may go ahead at all.
func (s *session) release(createNamespace bool, action func() error) error {
	crds, err := s.pendingCRDs()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		s.pendingKinds = append(s.pendingKinds, helmrevision.DefinedKinds(crd)...)
	}
	if createNamespace = createNamespace && !s.namespaceExists(); s.trial {
		if createNamespace {
			s.extraSteps = append(s.extraSteps, plan.NamespaceStep(s.Stored.Identity.TargetNamespace))
		}
		if err := s.planCRDs(crds); err != nil {
			return err
		}
		return action()
	}
	if !createNamespace && len(crds) == 0 {
		return action()
	}
	s.preflight = true
	if err := action(); !errors.Is(err, errPreflightPassed) {
		return err
	}
	if createNamespace {
		if err := s.createNamespace(); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		if err := s.writeCRD(crd); err != nil {
			return fmt.Errorf("the chart's CRD %s: %w", crd.GetName(), err)
		}
	}
	if err := s.awaitKinds(s.pendingKinds); err != nil {
		return err
	}
	s.preflight, s.pendingKinds = false, nil
	return action()
}
