package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/resource"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

func init() { kube.ManagedFieldsManager = core.HelmFieldManager }

// client is Helm's own, but for translation, labels, waits and deletions.
type client struct {
	kube.Interface
	session *session
	// clientSide says that the server will not validate fields, so Helm has to.
	clientSide bool
	// uninstalling says that objects of kinds which are no longer served count as gone.
	uninstalling bool
	// takesOwnership says that no existing object can stand in the way of a revision.
	takesOwnership bool
	// skipped are left out of every write and wait.
	skipped map[manifest.ID]bool
	// keptHooks were not deleted, because they hold data or the job was cancelled.
	keptHooks map[manifest.ID]bool
	// deleteErr is why the last Delete failed.
	deleteErr error
}

func locationOf(info *resource.Info) cluster.Location {
	gvk := info.Mapping.GroupVersionKind
	mapping := cluster.Mapping{Resource: info.Mapping.Resource, Namespaced: info.Namespaced()}
	return mapping.Locate(manifest.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: info.Namespace, Name: info.Name})
}

func (c *client) withoutSkipped(resources kube.ResourceList) kube.ResourceList {
	return resources.Filter(func(info *resource.Info) bool { return !c.skipped[locationOf(info).ID] })
}

// IsReachable saves a request: discovery has just answered.
func (c *client) IsReachable() error { return nil }

func (c *client) Build(reader io.Reader, validate bool) (kube.ResourceList, error) {
	s := c.session
	text, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	manifests := string(text)
	isNew := s.rendering != nil && strings.Contains(manifests, s.rendering.marker)
	if isNew {
		manifests = s.rendering.Manifest
	}
	// What an install or upgrade builds apart from its own manifest and hooks is the last revision.
	isOld := s.rendering != nil && !isNew && !s.outcome.Admitted
	if manifests, err = c.translate(manifests); err != nil {
		return nil, err
	}
	resources, err := c.Interface.Build(strings.NewReader(manifests), validate && c.clientSide)
	err = utilerrors.FilterOut(err, func(err error) bool {
		const unserved = "no matches for kind"
		return (c.uninstalling || isOld) && strings.Contains(err.Error(), unserved) ||
			slices.ContainsFunc(s.pendingKinds, func(kind schema.GroupVersionKind) bool {
				return strings.Contains(err.Error(), fmt.Sprintf("%s %q in version %q", unserved, kind.Kind, kind.GroupVersion()))
			})
	})
	// Helm goes on to read each object, which a preflight needs only if one can be in the way.
	if isNew && s.preflight && c.takesOwnership {
		return nil, err
	}
	return resources.Filter(func(info *resource.Info) bool { return !s.toUninstall[locationOf(info).ID] }), err
}

// translate is done here and not by post-rendering, so that the stored manifest stays in Flux's
// form. All that Helm writes, waits for or deletes comes this way, and withheld objects end here.
func (c *client) translate(manifests string) (string, error) {
	if c.session.compatibility != core.CompatibilityFlux {
		return manifests, nil
	}
	objects, err := c.session.reader().Read(manifests, "")
	if err != nil {
		return "", err
	}
	return helmrevision.Encode(objects)
}

func (s *session) reader() *helmrevision.Reader {
	return &helmrevision.Reader{Compatibility: s.compatibility, Namespace: s.Stored.Identity.TargetNamespace}
}

// label marks objects here and not by post-rendering, so that the stored manifest equals that of helm install.
func (c *client) label(resources kube.ResourceList) {
	labels := c.session.Connection.Target.Tracker.Labels().For(c.session.Owner)
	for _, info := range resources {
		if obj, ok := info.Object.(*unstructured.Unstructured); ok {
			obj.SetLabels(with(obj.GetLabels(), labels))
		}
	}
}

func (c *client) Create(resources kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	// Helm takes nothing to create for an error, but a hook may have been withheld.
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	// The next job would have to wait for a hook that began now.
	if err := context.Cause(c.session.ctx); err != nil && slices.ContainsFunc(resources, isHook) {
		return &kube.Result{}, err
	}
	c.label(resources)
	withholdTTLs(resources)
	if slices.ContainsFunc(resources, c.isKeptHook) {
		// Only an apply can write an object that is still there.
		options = append(slices.Clip(options), kube.ClientCreateOptionServerSideApply(true, true))
	}
	return c.Interface.Create(resources, options...)
}

// Update keeps Helm from deleting. It would delete by name alone, and would
// miss what a failed revision has left behind.
func (c *client) Update(originals, targets kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	s := c.session
	ctx, cancel := s.writes()
	defer cancel()
	if err := c.skipHeld(ctx, originals, targets); err != nil {
		// Helm reads the result also after an error.
		return &kube.Result{}, err
	}
	targets = c.withoutSkipped(targets)
	defer c.recheckHolds(ctx, originals, targets)()
	c.label(targets)
	withholdTTLs(targets)
	orderChildren(targets)
	result, err := c.Interface.Update(originals.Intersect(targets), targets, options...)
	if s.noteCompleteJobs(targets); err != nil {
		return result, err
	}
	// A deletion that fails stays in the inventory, where the owner finds and reports it.
	for s.deleteLeftovers(s.dropped) != nil && s.mayDeleteAgain() {
		s.idle(func() { time.Sleep(deleteRetry) })
	}
	return result, nil
}

const deleteRetry = time.Second

// mayDeleteAgain has a rollback outlast a failing API server, since nothing prunes after one.
func (s *session) mayDeleteAgain() bool {
	isTransient := func(leftover prune.Leftover) bool { return leftover.Transient }
	return s.ctx.Err() == nil && time.Now().Before(s.deleteUntil) && slices.ContainsFunc(s.dropped, isTransient)
}

func (s *session) deleteLeftovers(leftovers []prune.Leftover) error {
	ctx, cancel := s.writes()
	defer cancel()
	before := slices.Clone(leftovers)
	err := s.pruner().Delete(ctx, leftovers)
	for i, leftover := range leftovers {
		if before[i].Fate == prune.ToDelete && leftover.Fate == prune.Terminating {
			s.outcome.Pruned = append(s.outcome.Pruned, leftover.ID)
		}
	}
	return err
}

func (c *client) Delete(resources kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	for _, info := range resources.Filter(isHook) {
		// After a cancellation a hook may still be running, and may need the others.
		c.keptHooks[locationOf(info).ID] = c.session.ctx.Err() != nil || c.hookHoldsData(locationOf(info).ID)
	}
	resources = resources.Filter(func(info *resource.Info) bool { return !c.isKeptHook(info) })
	if !c.uninstalling {
		resources = resources.Filter(func(info *resource.Info) bool { return isHook(info) || c.mayCleanUp(info) })
	} else if len(resources) > 0 && !slices.ContainsFunc(resources, isHook) {
		// Hooks may have run for minutes, and someone may have protected an object meanwhile.
		if c.deleteErr = c.session.pruner().Resurvey(c.session.ctx, c.session.Leftovers); c.deleteErr != nil {
			return nil, []error{c.deleteErr}
		}
		for _, leftover := range c.session.Leftovers {
			c.skipped[leftover.ID] = leftover.Fate != prune.ToDelete && leftover.Fate != prune.Terminating
		}
	}
	if resources = c.withoutSkipped(resources); len(resources) == 0 {
		return &kube.Result{}, nil
	}
	result, errs := c.Interface.Delete(resources, policy)
	// Helm's uninstall drops the cause.
	c.deleteErr = errors.Join(errs...)
	return result, errs
}

// hookHoldsData reports whether the guard overrules a hook's deletion policy. A Job or pod runs only if it is made anew.
func (c *client) hookHoldsData(id manifest.ID) bool {
	s := c.session
	return isGuarded(s.Spec) && !hooks.Runs(id) && s.pruner().LosesData(s.ctx, id)
}

func (c *client) isKeptHook(info *resource.Info) bool {
	return isHook(info) && c.keptHooks[locationOf(info).ID]
}

// mayCleanUp reports whether cleanupOnFail may delete an object. One that it may not stays in the inventory.
func (c *client) mayCleanUp(info *resource.Info) bool {
	s := c.session
	if isGuarded(s.Spec) && s.pruner().LosesData(s.ctx, locationOf(info).ID) {
		return false
	}
	// One that stands in for its twin may have taken over that one's workloads already.
	if twin, found := flux.Twin(locationOf(info).ID); found {
		if _, recorded := s.Inventory[twin]; recorded {
			return false
		}
	}
	obj, ok := info.Object.(*unstructured.Unstructured)
	return ok && !s.Connection.Target.Tracker.Stamp(obj).Directives.NoPrune
}

func (c *client) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	return &waiter{client: c, hooksOnly: strategy == kube.HookOnlyStrategy}, nil
}

// GetPodList finds nothing, so that the logs of hooks, which can hold anything, stay out of ours.
func (c *client) GetPodList(string, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}
