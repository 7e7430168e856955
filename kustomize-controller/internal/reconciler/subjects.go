package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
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

// What the inventory tells of an object that does not exist.
var (
	failedJob   = &health.Verdict{Phase: health.Failed, Message: "the Job failed, and its TTL has removed it; change it or request a reconcile to run it again"}
	finishedJob = &health.Verdict{}
	lostObject  = &health.Verdict{Phase: health.Unready, Message: "it no longer exists"}
)

// roster lists the objects whose health is judged.
type roster struct {
	subjects []health.Subject
	// unlocated says which objects cannot be looked for, and why.
	unlocated []string
	// position is -1 for an object that is never waited on.
	position map[manifest.ID]int
	outage   cluster.Outage
}

func (l *roster) add(subject health.Subject) {
	switch at, known := l.position[subject.ID]; {
	case !known:
		l.position[subject.ID] = len(l.subjects)
		l.subjects = append(l.subjects, subject)
	case at >= 0 && subject.Gates:
		l.subjects[at].Gates = true
	}
}

// roster goes by the inventory if no round has reported on the objects.
func (r *run) roster(ctx context.Context, report converge.Report, applied bool) *roster {
	list := &roster{position: map[manifest.ID]int{r.self(): -1}}
	if len(report.Outcomes) > 0 || applied {
		r.addOutcomes(list, report)
	} else {
		r.addRecorded(ctx, list)
	}
	r.addHeld(ctx, list)
	for _, ref := range r.healthChecks() {
		// A check may be about an object of a later wave.
		if list.outage.Err() != nil || r.heldAtWave != nil {
			break
		}
		subject, err := r.locateCheck(ctx, ref)
		if list.outage.Note(ctx, err); err != nil {
			list.unlocated = append(list.unlocated, fmt.Sprintf("%s/%s: %v", ref.Kind, ref.Name, err))
		} else {
			list.add(subject)
		}
	}
	return list
}

func (r *run) addOutcomes(list *roster, report converge.Report) {
	for _, outcome := range report.Outcomes {
		subject := health.Subject{Location: outcome.Item.Location, Owned: true, Gates: r.gates(outcome.Item.Manifest)}
		foreign := outcome.UID != "" && outcome.Owner != r.owner()
		switch {
		case foreign || outcome.Item.Manifest.Directives.Ignore:
		case r.inventory[subject.ID].Failed && outcome.Verdict != converge.Held:
			subject.IfAbsent = failedJob
			list.add(subject)
		case outcome.Verdict == converge.Skipped || outcome.Verdict == converge.Held:
			list.position[subject.ID] = -1
		default:
			list.add(subject)
		}
	}
}

func (r *run) addRecorded(ctx context.Context, list *roster) {
	unknown := map[schema.GroupKind]error{}
	for _, id := range r.inventory.IDs() {
		entry, err := r.inventory[id], unknown[id.GroupKind()]
		var mapping cluster.Mapping
		if err == nil {
			mapping, err = r.target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entry.Version))
		}
		if list.outage.Note(ctx, err); list.outage.Err() != nil {
			return
		}
		subject := health.Subject{Location: mapping.Locate(id), Owned: true, Gates: r.ks.Spec.Wait, IfAbsent: lostObject}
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

func (r *run) locateCheck(ctx context.Context, ref core.ObjectReference) (health.Subject, error) {
	apiVersion := cmp.Or(ref.APIVersion, usualAPIVersions[ref.Kind])
	if apiVersion == "" {
		return health.Subject{}, errors.New("its entry in healthChecks needs an apiVersion")
	}
	gvk := schema.FromAPIVersionAndKind(apiVersion, ref.Kind)
	mapping, err := r.target.Kinds.LookupAnyVersion(ctx, gvk)
	id := manifest.ID{Group: gvk.Group, Kind: gvk.Kind, Name: ref.Name, Namespace: cmp.Or(ref.Namespace, r.ks.Spec.TargetNamespace, r.ks.Namespace)}
	return health.Subject{Location: mapping.Locate(id), Gates: true}, err
}
