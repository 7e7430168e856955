package converge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/internal/text/phrase"
)

const (
	// Nothing that we watch tells when someone else's namespace has gone.
	namespaceRetry = 5 * time.Second
	// After this many conflicts the object is just busy, and is written regardless.
	guardedWrites = 3
	fieldsToShow  = 10
)

var never time.Time

// examine settles a step, or gives it a change to write.
func (r *round) examine(ctx context.Context, s *step) error {
	if r.probe(ctx, s) {
		return nil
	}
	live, err := r.Applier.Target.Read(ctx, s.Item.Location)
	switch {
	case err != nil:
		return err
	case live == nil:
		return r.examineAbsent(ctx, s)
	}
	return r.examineLive(ctx, s, live)
}

// probe tries to get by with one dry run: for an object that is new, or whose
// live state is on record while its manifest has changed.
func (r *round) probe(ctx context.Context, s *step) bool {
	if s.repair {
		return false
	}
	view, err := r.watch(ctx, s)
	onRecord := err == nil && view.Found && s.record.verdict == InSync && s.record.stamp.SameIntent(view.Item) &&
		r.isCurrent(ctx, s) && !r.Applier.NeedsLive(s.Item)
	if view.Found && !onRecord {
		return false
	}
	change, err := r.Applier.Probe(ctx, s.Item)
	if err != nil || change.Action != apply.Create && (!onRecord || change.Version != view.Item.Version) {
		return false
	}
	s.change = &change
	return true
}

func (r *round) examineAbsent(ctx context.Context, s *step) error {
	if s.repair && health.HasTTL(s.Item.Manifest) {
		if r.repairOnly || r.RunAgain == nil || !r.RunAgain(s.Item.ID) {
			r.settle(ctx, s, nil, Skipped, "", never)
			return nil
		}
		s.repair, s.record.applied = false, hash{}
	}
	change, err := r.Applier.Probe(ctx, s.Item)
	switch {
	case err != nil:
		return r.unlessNamespaceIsTerminating(ctx, s, err)
	case change.Action != apply.Create:
		// It appeared just now, and nothing is known of it.
		live, err := r.Applier.Target.Read(ctx, s.Item.Location)
		if err != nil || live == nil {
			return errors.Join(err, errors.New("it came and went while it was being compared"))
		}
		return r.examineLive(ctx, s, live)
	}
	r.decide(ctx, s, nil, change)
	return nil
}

func (r *round) unlessNamespaceIsTerminating(ctx context.Context, s *step, err error) error {
	if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return err
	}
	r.settle(ctx, s, nil, Waiting, "its namespace is terminating", r.Now.Add(namespaceRetry))
	return nil
}

func (r *round) examineLive(ctx context.Context, s *step, live *unstructured.Unstructured) error {
	if live.GetDeletionTimestamp() != nil {
		r.settle(ctx, s, live, Waiting, "it is terminating", never)
		return nil
	}
	applier := r.Applier
	if settled, err := r.checkOwners(ctx, s, live, &applier); settled || err != nil {
		return err
	}
	live, held, err := r.checkHold(ctx, s, live)
	if held || err != nil {
		return err
	}

	applier.ReadOnly = s.repair && !r.SelfHeal
	change, answer, err := applier.DryRun(ctx, s.Item, live)
	switch {
	case err != nil:
		return err
	case answer != nil && answer.GetResourceVersion() == "":
		// It has gone since it was read, so the dry run has created it.
		return r.examineAbsent(ctx, s)
	case change.Action == apply.None:
		r.settle(ctx, s, live, InSync, "", never)
	default:
		r.decide(ctx, s, live, change)
	}
	return nil
}

// checkHold settles an object that is held, and removes a suspension that has lapsed.
func (r *round) checkHold(ctx context.Context, s *step, live *unstructured.Unstructured) (*unstructured.Unstructured, bool, error) {
	state := HoldOf(s.Item.ID, r.Applier.Target.Tracker.Stamp(live), r.Now)
	if state.Active {
		r.settle(ctx, s, live, Held, state.Reason, state.Until)
	}
	if !state.Lapsed {
		return live, state.Active, nil
	}
	live, err := r.Applier.Target.Endpoint(s.Item.Location).Patch(ctx, s.Item.Name, types.MergePatchType,
		suspension.RemovalPatch(live.GetResourceVersion()), metav1.PatchOptions{FieldManager: r.Applier.FieldManager})
	return live, false, err
}

// decide says whether a difference is written now.
func (r *round) decide(ctx context.Context, s *step, live *unstructured.Unstructured, change apply.Change) {
	backoff := &s.record.backoff
	previousOwner := []string{s.takenFrom.String()}
	switch {
	case s.repair && !r.SelfHeal:
		r.settle(ctx, s, live, Drifted, r.describeDrift(change), never)
	case change.Action == apply.Recreate && !r.MayRecreate(ctx, s.Item.ID, change.UID):
		r.settle(ctx, s, live, NeedsRecreate, "an immutable field has changed", never)
		// Approval to recreate it can come at any time.
		s.record.verifiedAt = never
	case s.repair && backoff.nextRepair(r.Now, change.Managers).After(r.Now):
		note := r.describeDrift(change) + " again and again, so repairs have slowed down; stop that, or exempt the field with an ignore rule"
		r.backOff(ctx, s, live, note, change.Managers)
	case s.takenFrom.Name != "" && backoff.nextRepair(r.Now, previousOwner).After(r.Now):
		r.backOff(ctx, s, live, previousOwner[0]+" takes it over again and again, so repairs have slowed down; declare it in one place only", previousOwner)
	default:
		s.change = &change
	}
}

func (r *round) backOff(ctx context.Context, s *step, live *unstructured.Unstructured, note string, managers []string) {
	backoff := &s.record.backoff
	r.settle(ctx, s, live, Drifted, note, backoff.nextRepair(r.Now, managers))
	s.NoteChanged, backoff.announced = !backoff.announced, true
}

func (r *round) describeDrift(change apply.Change) string {
	if change.Action == apply.Create {
		return "it was deleted"
	}
	fields, by := "an immutable field", ""
	if len(change.Fields) > 0 {
		fields = r.Secrets.Text(phrase.List(change.Fields, ", ", fieldsToShow))
	}
	if len(change.Managers) > 0 {
		by = " by " + strings.Join(change.Managers, ", ")
	}
	return fmt.Sprintf("%s changed%s", fields, by)
}

// write carries out a step's change. If the object has changed since it was
// examined, perhaps to be held or taken over, it is examined again.
func (r *round) write(ctx context.Context, s *step) error {
	for attempt := 1; s.change != nil; attempt++ {
		change := *s.change
		if attempt > guardedWrites && change.Action == apply.Update {
			change.Version = ""
		}
		s.Touched = true
		live, err := r.Applier.Write(ctx, change)
		if err == nil {
			r.noteWritten(ctx, s, live)
			return nil
		}
		// A write that failed may still have landed.
		if s.record.verifiedAt = never; !s.repair || change.Action == apply.Recreate {
			s.record.applied = hash{}
		}
		if errors.Is(err, apply.ErrTerminating) {
			s.repair = false
			r.settle(ctx, s, live, Waiting, "the old object is terminating", never)
			return nil
		}
		if !apierrors.IsConflict(err) || attempt > guardedWrites {
			return r.unlessNamespaceIsTerminating(ctx, s, err)
		}
		if s.change = nil; ctx.Err() == nil {
			err = r.examine(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) noteWritten(ctx context.Context, s *step, live *unstructured.Unstructured) {
	change := *s.change
	r.settle(ctx, s, live, InSync, "", never)
	if live.GetResourceVersion() == change.Version {
		return
	}
	s.Written = change.Action
	if s.repair {
		s.Drift = r.describeDrift(change)
	}
	if s.repair || s.takenFrom.Name != "" {
		s.record.backoff.repaired(r.Now)
	}
}
