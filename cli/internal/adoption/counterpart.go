package adoption

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/fieldset"
)

// translate returns the counterpart of an object as it was before the handover, and what differs about it.
func translate(theirs *unstructured.Unstructured) (ours *unstructured.Unstructured, remark string, err error) {
	before := recordOf(theirs)
	bare := &unstructured.Unstructured{Object: fields{"apiVersion": theirs.GetAPIVersion(), "kind": theirs.GetKind(), "spec": theirs.DeepCopy().Object["spec"]}}
	bare.SetNamespace(theirs.GetNamespace())
	bare.SetName(theirs.GetName())
	bare.SetLabels(theirs.GetLabels())
	annotations := annotationsBefore(theirs)
	if before.Suspended && theirs.GetKind() == sourcev1.ArtifactGeneratorKind {
		annotations[core.SuspendAnnotation] = "it was disabled under Flux"
	}
	bare.SetAnnotations(annotations)
	if !before.Suspended && isSuspended(theirs) {
		unstructured.RemoveNestedField(bare.Object, "spec", "suspend")
	}

	obj, err := manifest.New(bare.Object, "")
	if err != nil {
		return nil, "", err
	}
	result := flux.Translate([]manifest.Object{obj})
	for _, note := range result.Notes {
		if remark = note.Message; note.Outcome != core.TranslationNoted {
			return nil, "", fmt.Errorf("%s is held: %s", obj.ID, remark)
		}
	}
	return result.All[0].Content(), remark, nil
}

// annotationsBefore leaves out those of the handover, and those that speak only to Flux or kubectl.
func annotationsBefore(theirs *unstructured.Unstructured) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, theirs.GetAnnotations())
	for _, key := range append(shieldsOf(theirs), handoverAnnotation, requestAnnotation, generatorSwitch, corev1.LastAppliedConfigAnnotation) {
		delete(annotations, key)
	}
	maps.Copy(annotations, recordOf(theirs).Annotations)
	return annotations
}

// create makes a counterpart that is paused, so that it does nothing until all is in place.
func (a *Adoption) create(ctx context.Context, p *pair, mark string) error {
	ours, _, err := translate(p.theirs)
	if err != nil {
		return err
	}
	annotations := map[string]string{flux.AdoptionAnnotation: mark, core.SuspendAnnotation: pauseReason}
	maps.Copy(annotations, ours.GetAnnotations())
	ours.SetAnnotations(annotations)
	if p.isApp() && mark != adopted {
		if err := unstructured.SetNestedField(ours.Object, string(core.SyncManual), "spec", "sync", "mode"); err != nil {
			return err
		}
	}
	if mark != flux.AdoptionTrial {
		ours.SetLabels(withOurOwnerLabels(ours.GetLabels()))
	} else if p.Kind == kustomizationKind {
		// Nothing becomes Ready in a trial, so a dependant would never get to its plan.
		unstructured.RemoveNestedField(ours.Object, "spec", "dependsOn")
	}
	created, err := a.endpoint(ours).Create(ctx, ours, metav1.CreateOptions{FieldManager: session.FieldManager, FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return fmt.Errorf("creating the counterpart of %s: %w", p, withoutValues(err))
	}
	p.ours = created
	return nil
}

func withOurOwnerLabels(labels map[string]string) map[string]string {
	for _, owner := range owners {
		for theirs, ours := range map[string]string{owner.theirs.labels.Name: owner.ours.labels.Name, owner.theirs.labels.Namespace: owner.ours.labels.Namespace} {
			if value, found := labels[theirs]; found {
				labels[ours] = value
				delete(labels, theirs)
			}
		}
	}
	return labels
}

// steering are the fields of a counterpart that no parent may remove.
var steering = [][]string{{"metadata", "annotations", flux.AdoptionAnnotation}, {"metadata", "annotations", core.SuspendAnnotation}, {"spec", "sync"}}

// shareOut gives the fields of a new counterpart to those who have them in the original, and the rest to its
// parent. A field that leaves git then goes, and one that was set by hand stays. In a trial all keep their names.
func (a *Adoption) shareOut(ctx context.Context, c *census, p *pair) error {
	entries := p.ours.GetManagedFields()
	isDone := slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	})
	mine := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == session.FieldManager && entry.Subresource == ""
	})
	parent := c.parentOf(p.theirs)
	if isDone || mine < 0 || parent == nil {
		return nil
	}
	all := fieldset.Of(entries[mine])
	for _, path := range steering {
		all = fieldset.Without(all, p.ours.Object, path)
	}
	kept := fieldset.Of(entries[mine]).Difference(all)
	rest, owner := all.Leaves(), owners[parent.Kind]
	for _, entry := range p.theirs.GetManagedFields() {
		shared := all.Leaves().Difference(fieldset.Exclusive(all, fieldset.Of(entry)))
		if entry.Manager != session.FieldManager && entry.Subresource == "" && !shared.Empty() {
			entry.APIVersion, entry.FieldsV1 = p.ours.GetAPIVersion(), fieldset.Encode(shared)
			entries, rest = append(entries, entry), rest.Difference(shared)
		}
	}
	if p.mark() == flux.AdoptionTrial {
		kept = kept.Union(rest)
		owner.ours = owner.theirs
	} else {
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: owner.ours.manager, Operation: metav1.ManagedFieldsOperationApply,
			APIVersion: p.ours.GetAPIVersion(), FieldsType: "FieldsV1", FieldsV1: fieldset.Encode(rest),
		})
	}
	entries[mine].FieldsV1 = fieldset.Encode(kept)
	return a.patch(ctx, p.ours, fields{"metadata": fields{"managedFields": renameManager(entries, owner.theirs.manager, owner.ours.manager)}})
}

func (a *Adoption) unpause(ctx context.Context, p *pair) error {
	return a.patch(ctx, p.ours, annotating(fields{core.SuspendAnnotation: nil}))
}

// pause leaves a person's suspension as it is, but for its end.
func (a *Adoption) pause(ctx context.Context, p *pair, mark string) error {
	annotations := fields{flux.AdoptionAnnotation: mark, core.SuspendUntilAnnotation: nil}
	if !p.isSuspendedByUser() || isSuspended(p.ours) {
		annotations[core.SuspendAnnotation] = pauseReason
	}
	return a.patch(ctx, p.ours, annotating(annotations))
}

// discard deletes the counterparts with a mark, and names one that is still there. Each is suspended
// when it goes, so it takes nothing along.
func (a *Adoption) discard(ctx context.Context, c *census, mark string) (pending string, err error) {
	toDelete := c.where(func(p *pair) bool { return p.mark() == mark })
	if len(toDelete) == 0 {
		return "", nil
	}
	found, err := a.findPrograms(ctx)
	if err != nil {
		return "", err
	}
	for _, p := range toDelete {
		// A conflict is usual, since the controller confirms the suspension.
		if err := a.remove(ctx, p, hasPods(found.ours[controllers[p.Group]])); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return "", err
		}
	}
	return fmt.Sprintf("Fairlead's %s is still there", toDelete[0]), nil
}

func (a *Adoption) remove(ctx context.Context, p *pair, controllerRuns bool) error {
	if p.ours.GetDeletionTimestamp() != nil {
		if controllerRuns {
			return nil
		}
		others := slices.DeleteFunc(p.ours.GetFinalizers(), func(name string) bool { return name == core.Finalizer })
		return a.patch(ctx, p.ours, fields{"metadata": fields{"finalizers": others}})
	}
	if !p.isPaused() && p.isApp() {
		if err := a.pause(ctx, p, p.mark()); err != nil {
			return err
		}
	}
	return a.endpoint(p.ours).Delete(ctx, p.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(p.ours.GetUID()), ResourceVersion: new(p.ours.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}
