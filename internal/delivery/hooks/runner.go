package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/jobttl"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

// runAnnotation marks a hook with its run, so that one made just before a crash is not made again.
const runAnnotation = "kustomize." + core.Domain + "/hook-run"

// ErrFailed marks the failure of a hook itself, as opposed to that of a request.
var ErrFailed = errors.New("hook failed")

// Runner advances the hooks of one rollout. It never waits: call it again when woken.
type Runner struct {
	// Applier has the owner's labels.
	Applier apply.Applier
	Owner   tracker.Owner
	Watches *watch.Subscriber
	// Rollout is the record of what has run, and RunID tells this rollout from others.
	Rollout *kustomizev1.Rollout
	RunID   string
	Now     time.Time
	Timeout time.Duration

	// BeforeCreate must put the item on record, and Save the Rollout.
	BeforeCreate func(context.Context, apply.Item) error
	Save         func(context.Context) error
	// Ended is told of each Job or pod that has ended.
	Ended  func(kustomizev1.HookStatus, manifest.ID)
	WakeAt func(time.Time)
}

// Run advances hooks, all of one phase, wave by wave, and returns those that it waits for.
func (r Runner) Run(ctx context.Context, phase Phase, hooks []Hook) (waiting []string, err error) {
	hooks = slices.SortedStableFunc(slices.Values(hooks), func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(apply.StageOf(a.GroupKind()), apply.StageOf(b.GroupKind())))
	})
	var failures []error
	for i, hook := range hooks {
		if i > 0 && hook.Wave > hooks[i-1].Wave && len(waiting)+len(failures) > 0 {
			break
		}
		status, err := r.advance(ctx, phase, hook)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s hook %s: %w", phase, hook.Describe(), err)
		case status.Result == kustomizev1.HookFailed:
			failures = append(failures, fmt.Errorf("%s %w: %s: %s", phase, ErrFailed, hook, status.Message))
		case status.Result == kustomizev1.HookSucceeded:
		case r.Now.Before(status.StartTime.Add(r.Timeout + time.Second)):
			r.WakeAt(status.StartTime.Add(r.Timeout + time.Second))
			waiting = append(waiting, fmt.Sprintf("%s hook %s", phase, hook))
		default:
			failures = append(failures, fmt.Errorf("%s %w: %s: it has not ended within %s", phase, ErrFailed, hook, r.Timeout))
		}
	}
	// While a hook runs, a failure must start no rollback, and the hooks that it may need must stay.
	if len(waiting) > 0 {
		return waiting, nil
	}
	return nil, errors.Join(append(failures, r.cleanUp(ctx, phase, hooks, len(failures) == 0))...)
}

func (r Runner) status(phase Phase, hook Hook) *kustomizev1.HookStatus {
	for i, status := range r.Rollout.Hooks {
		if status.ID == hook.Encode() && status.Phase == string(phase) {
			return &r.Rollout.Hooks[i]
		}
	}
	return nil
}

func (r Runner) locate(ctx context.Context, hook Hook) (apply.Item, error) {
	mapping, err := r.Applier.Target.Kinds.Lookup(ctx, hook.GroupVersionKind())
	if err == nil && mapping.Namespaced && hook.Namespace == "" {
		err = errors.New("it has no namespace: set metadata.namespace, or spec.targetNamespace")
	}
	return apply.Item{Location: mapping.Locate(hook.ID), Manifest: hook.Object}, err
}

func (r Runner) advance(ctx context.Context, phase Phase, hook Hook) (kustomizev1.HookStatus, error) {
	status := r.status(phase, hook)
	if status != nil && status.Result != kustomizev1.HookRunning {
		return *status, nil
	}
	running := kustomizev1.HookStatus{ID: hook.Encode(), Phase: string(phase), Result: kustomizev1.HookRunning, StartTime: metav1.NewTime(r.Now)}
	item, err := r.locate(ctx, hook)
	if err != nil {
		return running, err
	}
	live, err := r.observer().Read(ctx, item.Location)
	if err != nil {
		return running, err
	}
	if status == nil {
		if live, err = r.start(ctx, r.RunID+"/"+string(phase), item, live); live == nil {
			return running, err
		}
		r.Rollout.Hooks = append(r.Rollout.Hooks, running)
		status = r.status(phase, hook)
		if err := r.Save(ctx); err != nil {
			return running, err
		}
	}
	if status.Result, status.Message = judge(hook, live); status.Result != kustomizev1.HookRunning && Runs(hook.ID) {
		r.Ended(*status, item.ID)
	}
	return *status, nil
}

// start returns this run's object, or nil while an earlier run's is in the way.
func (r Runner) start(ctx context.Context, run string, item apply.Item, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live != nil && live.GetAnnotations()[runAnnotation] == run {
		return live, nil
	}
	if live != nil {
		if gone, err := r.deleteEarlierRun(ctx, item, live); !gone {
			return nil, err
		}
	}
	content := item.Manifest.Content()
	// A TTL could remove a Job that has failed before that is seen, so it starts only in cleanUp.
	jobttl.Remove(content)
	err := unstructured.SetNestedField(content.Object, run, "metadata", "annotations", runAnnotation)
	if err == nil {
		item.Manifest, err = manifest.New(content.Object, item.Manifest.Origin)
	}
	if err != nil {
		return nil, err
	}
	change, err := r.Applier.Probe(ctx, item)
	if err == nil {
		err = r.BeforeCreate(ctx, item)
	}
	if err != nil {
		return nil, err
	}
	return r.Applier.Write(ctx, change)
}

// deleteEarlierRun deletes an earlier run's Job or pod. Objects of other kinds are applied in place.
func (r Runner) deleteEarlierRun(ctx context.Context, item apply.Item, live *unstructured.Unstructured) (bool, error) {
	owner := r.Applier.Target.Tracker.Stamp(live).Owner
	earlier, _ := manifest.New(live.Object, "")
	switch {
	case owner != r.Owner && (owner.Name != "" || Runs(item.ID) && earlier.Ordering.Hook.Key == ""):
		return false, errors.New("an object of that name exists, and is no hook of this Kustomization")
	case !Runs(item.ID):
		return true, nil
	}
	if r.observer().IsRunning(live, r.Timeout) {
		return false, nil
	}
	if err := r.delete(ctx, item, live.GetUID()); err != nil {
		return false, err
	}
	live, err := r.Applier.Target.Read(ctx, item.Location)
	if live != nil {
		r.WakeAt(r.Now.Add(unwatchedGap))
	}
	return live == nil && err == nil, err
}

func (r Runner) delete(ctx context.Context, item apply.Item, uid types.UID) error {
	err := r.Applier.Target.Endpoint(item.Location).Delete(ctx, item.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// startTTL gives a Job that has ended the TTL of its manifest.
func (r Runner) startTTL(ctx context.Context, item apply.Item, uid types.UID) error {
	seconds, _ := jobttl.Of(item.Manifest.Content())
	return jobttl.Start(ctx, r.Applier.Target, item.Location, uid, seconds)
}

func judge(hook Hook, live *unstructured.Unstructured) (kustomizev1.HookResult, string) {
	if !Runs(hook.ID) {
		return kustomizev1.HookSucceeded, ""
	}
	switch verdict := Assess(live); verdict.Phase {
	case health.Ready:
		return kustomizev1.HookSucceeded, ""
	case health.Failed:
		return kustomizev1.HookFailed, verdict.Message
	}
	return kustomizev1.HookRunning, ""
}

func (r Runner) observer() Observer {
	return Observer{Target: r.Applier.Target, Watches: r.Watches, Now: r.Now, WakeAt: r.WakeAt}
}

func (r Runner) losesData(ctx context.Context, hook Hook) bool {
	item, err := r.locate(ctx, hook)
	return err != nil || prune.Pruner{Target: r.Applier.Target, Watches: r.Watches}.LosesData(ctx, item.ID)
}

// cleanUp carries out the deletion policies and TTLs of a phase that is over.
func (r Runner) cleanUp(ctx context.Context, phase Phase, hooks []Hook, succeeded bool) error {
	for _, hook := range slices.Backward(hooks) {
		status := r.status(phase, hook)
		if status == nil || status.CleanedUp || status.Result == kustomizev1.HookRunning {
			continue
		}
		due := succeeded && slices.Contains(hook.policies, onSuccess) || status.Result == kustomizev1.HookFailed && slices.Contains(hook.policies, onFailure)
		finish := r.delete
		if !due || hook.Directives.NoPrune || r.losesData(ctx, hook) {
			if finish = r.startTTL; !health.HasTTL(hook.Object) {
				continue
			}
		}
		// Once the hook is gone, only the record says that it has run.
		if err := r.Save(ctx); err != nil {
			return err
		}
		item, err := r.locate(ctx, hook)
		if err != nil {
			return err
		}
		live, err := r.Applier.Target.Read(ctx, item.Location)
		if live != nil && r.Applier.Target.Tracker.Stamp(live).Owner == r.Owner {
			err = finish(ctx, item, live.GetUID())
		}
		if err != nil {
			return fmt.Errorf("cleaning up hook %s: %w", hook, err)
		}
		status.CleanedUp = true
	}
	return nil
}
