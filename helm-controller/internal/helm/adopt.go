package helm

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/delivery/apply"
)

// Adopt takes over a revision that someone else made, and finds out whether it
// already equals build. Of a workload it changes only metadata, so no pod restarts.
// postRenderingMatches says that the revision is known to be post-rendered as the spec asks.
func Adopt(build Build, postRenderingMatches bool) Work {
	return func(s *session) error {
		ctx, cancel := s.writes()
		defer cancel()
		newest := s.Stored.Revisions[0]
		revision, err := s.Connection.readRevision(s.Stored.Identity, newest)
		if err != nil {
			return err
		}
		if s.outcome.Unchanged, err = s.equals(build, revision, postRenderingMatches); err != nil {
			return err
		}
		s.outcome.Tests = passedTests(revision)
		// Otherwise an upgrade follows, which writes the translated objects.
		stays := s.outcome.Unchanged && newest.Status == common.StatusDeployed && s.compatibility == CompatibilityOf(s.Spec)
		for _, item := range s.Stored.Newest.Items {
			err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
				if err := s.claim(ctx, item); err != nil || !stays || s.Stored.Newest.asWritten[item.ID] == nil {
					return err
				}
				return s.writeTranslated(ctx, item)
			})
			if err != nil {
				return fmt.Errorf("taking over %s: %w", item, err)
			}
		}
		// The helm command copies the label from the revision before, so "false" says nothing.
		secret := helmrevision.HasSecretInputs(s.Spec) || newest.SecretInputs == "true" || s.Stored.Newest.MayLookUp
		if newest.Owner == s.Owner && (!secret || newest.SecretInputs == "true") {
			return nil
		}
		labels := s.revisionLabels()
		if newest.Owner == s.Owner {
			labels = map[string]string{}
		}
		labels[helmrevision.SecretInputsLabel] = strconv.FormatBool(secret)
		return s.labelRevision(ctx, newest, labels)
	}
}

// claim labels a live object of the release, and moves the other Helm's fields
// to our manager, or an upgrade could never remove them.
func (s *session) claim(ctx context.Context, item apply.Item) error {
	target := s.Connection.Target
	if item.Resource.Empty() {
		return nil
	}
	live, err := target.Read(ctx, item.Location)
	if live == nil || !s.isOfRelease(live) || target.IsOfAnotherInstall(ctx, target.Tracker.Stamp(live).Owner, s.Owner) {
		return err
	}
	metadata := map[string]any{"labels": target.Tracker.Labels().For(s.Owner)}
	if entries, renamed := renameManagers(live.GetManagedFields(), otherHelms, core.HelmFieldManager); renamed {
		metadata["managedFields"] = entries
	} else if target.Tracker.Stamp(live).Owner == s.Owner {
		return nil
	}
	return s.patch(ctx, item.Location, live, core.HelmFieldManager, metadata, nil)
}

func (s *session) isOfRelease(live *unstructured.Unstructured) bool {
	marks, identity := live.GetAnnotations(), s.Stored.Identity
	return marks[releaseNameAnnotation] == identity.ReleaseName && marks[releaseNamespaceAnnotation] == identity.TargetNamespace
}

// writeTranslated applies an object that whoever made the revision has written in Flux's form.
func (s *session) writeTranslated(ctx context.Context, item apply.Item) error {
	target := s.Connection.Target
	if item.Resource.Empty() {
		return fmt.Errorf("the cluster does not serve %s", item.Manifest.GroupVersionKind())
	}
	item.Manifest.Directives.Merge = true
	applier := apply.Applier{Target: target, FieldManager: core.HelmFieldManager, Labels: target.Tracker.Labels().For(s.Owner)}
	live, err := target.Read(ctx, item.Location)
	var change apply.Change
	switch {
	case err != nil:
	case live == nil:
		change, err = applier.Probe(ctx, item)
	case !s.isOfRelease(live) && s.Spec.Upgrade.DisableTakeOwnership:
		err = errors.New("it exists and is no part of the release, and upgrade.disableTakeOwnership is set")
	case s.deferIfHeld(item.ID, target.Tracker.Stamp(live), item.Manifest.Directives.Ignore):
		return nil
	default:
		change, err = applier.Compare(ctx, item, live)
	}
	if err == nil && change.Action != apply.None {
		_, err = applier.Write(ctx, change)
	}
	return err
}

func (s *session) equals(build Build, revision *releasev1.Release, postRenderingMatches bool) (bool, error) {
	source, err := build.Open(s.ctx)
	if err != nil || !s.Stored.Newest.HasValues(build.Values, s.Spec.Upgrade.PreserveValues) {
		return false, err
	}
	served, err := s.Connection.discover(s.started)
	if err != nil {
		return false, err
	}
	comparison := helmrevision.Comparison{
		Stored: revision, Spec: s.Spec, Chart: source, Vouched: postRenderingMatches, Capabilities: served.capabilities,
		Lookup: s.lookup(new(atomic.Bool)),
	}
	var equal bool
	s.inWorker(func() { equal, err = comparison.Equal(s.ctx) })
	return equal, err
}

// passedTests returns the tests that a revision has passed, or nil if none has
// run or one did not pass. To run them again could end in a rollback.
func passedTests(revision *releasev1.Release) map[string]helmv1.TestHookStatus {
	tests, passed := testsOf(revision, time.Time{}), false
	for _, test := range tests {
		if test.Phase != "" && test.Phase != releasev1.HookPhaseSucceeded.String() {
			return nil
		}
		passed = passed || test.Phase != ""
	}
	if !passed {
		return nil
	}
	return tests
}
