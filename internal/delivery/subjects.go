package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/manifest"
)

var usualAPIVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "Pod": "v1",
	"Kustomization": "kustomize.fairlead.dev/v1", "HelmRelease": "helm.fairlead.dev/v1",
	"GitRepository": "source.fairlead.dev/v1", "OCIRepository": "source.fairlead.dev/v1", "Bucket": "source.fairlead.dev/v1",
	"HelmRepository": "source.fairlead.dev/v1", "HelmChart": "source.fairlead.dev/v1",
	"ArtifactGenerator": "source.fairlead.dev/v1", "ExternalArtifact": "source.fairlead.dev/v1",
}

// What is on record of an object that does not exist.
var (
	failedJob = &health.Verdict{
		Phase: health.Failed, Message: "the Job failed, and its TTL has removed it; change it or request a reconcile to run it again",
	}
	finishedJob = &health.Verdict{}
	lostObject  = &health.Verdict{Phase: health.Unready, Message: "it no longer exists"}
	heldApp     = &health.Verdict{Phase: health.Failed, Message: "it is held; status.translation says why"}
)

// subjectList holds the objects whose health is judged.
type subjectList struct {
	subjects []health.Subject
	// unlocated says which objects cannot be looked for, and why.
	unlocated []string
	// position is -1 for an object that is never waited on.
	position map[manifest.ID]int
	outage   cluster.Outage
}

func (l *subjectList) add(subject health.Subject) {
	switch at, known := l.position[subject.ID]; {
	case !known:
		l.position[subject.ID] = len(l.subjects)
		l.subjects = append(l.subjects, subject)
	case at >= 0 && subject.Gates:
		l.subjects[at].Gates = true
	}
}

// listSubjects goes by the inventory if no round has reported on the objects. With inWave, only what that picks is waited for.
func (a *App) listSubjects(ctx context.Context, admitted *Revision, inWave func(manifest.Object) bool) *subjectList {
	list := &subjectList{position: map[manifest.ID]int{a.self(): -1}}
	if outcomes := a.LastRound().Outcomes; admitted == nil || len(outcomes) == 0 && len(admitted.Objects) > 0 {
		a.addRecorded(ctx, list)
	} else if inWave != nil {
		// A check may be about an object of a later wave.
		a.addObjects(list, admitted, inWave)
		return list
	} else {
		a.addObjects(list, admitted, func(manifest.Object) bool { return a.Spec.Wait || admitted.Wait || admitted.Failed })
		a.addHeldApps(ctx, list, admitted)
	}
	for _, ref := range a.Spec.HealthChecks {
		if list.outage.Err() != nil {
			break
		}
		subject, err := a.locateCheck(ctx, ref)
		if list.outage.Note(ctx, err); err != nil {
			list.unlocated = append(list.unlocated, fmt.Sprintf("%s/%s: %v", ref.Kind, ref.Name, err))
		} else {
			list.add(subject)
		}
	}
	return list
}

func (a *App) addObjects(list *subjectList, admitted *Revision, gates func(manifest.Object) bool) {
	for _, outcome := range a.LastRound().Outcomes {
		subject := health.Subject{Location: outcome.Item.Location, Owned: true, Gates: gates(outcome.Item.Manifest)}
		foreign := outcome.UID != "" && outcome.Owner != a.Owner()
		switch {
		case foreign || outcome.Item.Manifest.Directives.Ignore:
		case a.Inventory[subject.ID].Failed && outcome.Verdict != converge.Held:
			subject.IfAbsent = failedJob
			list.add(subject)
		case outcome.Verdict == converge.Skipped || outcome.Verdict == converge.Held:
			list.position[subject.ID] = -1
		default:
			list.add(subject)
		}
	}
	for _, item := range admitted.Unchecked {
		subject := health.Subject{Location: item.Location, Owned: true, Gates: gates(item.Manifest)}
		if a.Inventory[item.ID].Failed {
			subject.IfAbsent = failedJob
		} else if item.GroupKind() == health.JobKind && health.HasTTL(item.Manifest.Content()) {
			subject.IfAbsent = finishedJob
		}
		if !item.Resource.Empty() {
			list.add(subject)
		}
	}
}

// addHeldApps keeps wait from passing while a child that would bring workloads has never been applied.
func (a *App) addHeldApps(ctx context.Context, list *subjectList, admitted *Revision) {
	for _, obj := range admitted.Withheld {
		if !a.Spec.Wait || !flux.IsApp(obj.ID) || obj.Directives.Ignore {
			continue
		}
		mapping, err := a.Target.Kinds.Lookup(ctx, obj.GroupVersionKind())
		if list.outage.Note(ctx, err); err != nil {
			list.unlocated = append(list.unlocated, obj.String()+": "+err.Error())
		} else {
			list.add(health.Subject{Location: mapping.Locate(obj.ID), Gates: true, IfAbsent: heldApp})
		}
	}
}

func (a *App) addRecorded(ctx context.Context, list *subjectList) {
	unknown := map[schema.GroupKind]error{}
	for _, id := range a.Inventory.IDs() {
		entry, err := a.Inventory[id], unknown[id.GroupKind()]
		var mapping cluster.Mapping
		if err == nil {
			mapping, err = a.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entry.Version))
		}
		if list.outage.Note(ctx, err); list.outage.Err() != nil {
			return
		}
		subject := health.Subject{Location: mapping.Locate(id), Owned: true, Gates: a.Spec.Wait, IfAbsent: lostObject}
		switch {
		case err != nil:
			unknown[id.GroupKind()] = err
			list.unlocated = append(list.unlocated, fmt.Sprintf("%s: %v", id, err))
			continue
		case entry.Failed:
			subject.IfAbsent = failedJob
		case id.GroupKind() == health.JobKind:
			subject.IfAbsent = finishedJob
		}
		list.add(subject)
	}
}

func (a *App) locateCheck(ctx context.Context, ref core.ObjectReference) (health.Subject, error) {
	apiVersion := cmp.Or(ref.APIVersion, usualAPIVersions[ref.Kind])
	if apiVersion == "" {
		return health.Subject{}, errors.New("its entry in healthChecks needs an apiVersion")
	}
	gvk := schema.FromAPIVersionAndKind(apiVersion, ref.Kind)
	mapping, err := a.Target.Kinds.LookupAnyVersion(ctx, gvk)
	id := manifest.ID{Group: gvk.Group, Kind: gvk.Kind, Name: ref.Name, Namespace: cmp.Or(ref.Namespace, a.Spec.TargetNamespace, a.Name.Namespace)}
	return health.Subject{Location: mapping.Locate(id), Gates: true}, err
}
