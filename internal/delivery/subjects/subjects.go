// Package subjects lists the objects whose health is judged for an app, and says which of them Ready waits for.
package subjects

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

var usualAPIVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "Pod": "v1",
	"Kustomization": "kustomize.fairlead.dev/v1", "HelmRelease": "helm.fairlead.dev/v1",
	"GitRepository": "source.fairlead.dev/v1", "OCIRepository": "source.fairlead.dev/v1", "Bucket": "source.fairlead.dev/v1",
	"HelmRepository": "source.fairlead.dev/v1", "HelmChart": "source.fairlead.dev/v1",
	"ArtifactGenerator": "source.fairlead.dev/v1", "ExternalArtifact": "source.fairlead.dev/v1",
}

// The verdicts on objects that do not exist.
var (
	lostObject = &health.Verdict{Phase: health.Unready, Message: "it no longer exists"}
	heldApp    = &health.Verdict{Phase: health.Failed, Message: "it is held; status.translation says why"}
)

// Kinds says where a cluster serves a kind.
type Kinds interface {
	Lookup(context.Context, schema.GroupVersionKind) (cluster.Mapping, error)
	LookupAnyVersion(context.Context, schema.GroupVersionKind) (cluster.Mapping, error)
}

// Request describes an app.
type Request struct {
	Kinds     Kinds
	Owner     tracker.Owner
	Inventory inventory.Set
	// Self is the app as an object. It is never waited for.
	Self manifest.ID
	// Revision is nil if only the Inventory tells of the objects.
	Revision *Revision
	// Wait has Ready wait for all objects, and HealthChecks for those that they name, by default in Namespace.
	Wait         bool
	HealthChecks []core.ObjectReference
	Namespace    string
	// Atomic says that only a new revision runs a Job again, as with Helm.
	Atomic bool
}

// Revision is what is known of the admitted revision's objects.
type Revision struct {
	// Outcomes are those that were compared with the cluster, and Unchecked those that were not.
	Outcomes  []converge.Outcome
	Unchecked []apply.Item
	// Withheld are those that a translation has held or skipped.
	Withheld []manifest.Object
	// Wait has Ready wait for all that were applied.
	Wait bool
	// InWave, if set, picks all that is waited for.
	InWave func(manifest.Object) bool
}

// Result holds the objects to judge.
type Result struct {
	Subjects []health.Subject
	// Unlocated says which objects cannot be looked for, and why.
	Unlocated []string
}

// List fails only if the cluster cannot be reached.
func List(ctx context.Context, request Request) (Result, error) {
	l := &lister{Request: request, position: map[manifest.ID]int{request.Self: excluded}}
	switch revision := request.Revision; {
	case revision == nil:
		l.addRecorded(ctx)
		l.addHealthChecks(ctx)
	case revision.InWave != nil:
		// A health check may be about an object of a later wave.
		l.addObjects(revision.InWave)
	default:
		l.addObjects(func(manifest.Object) bool { return request.Wait || revision.Wait })
		l.addHeldApps(ctx)
		l.addHealthChecks(ctx)
	}
	return l.Result, l.outage.Err()
}

// excluded is the position of an object that not even a health check waits for.
const excluded = -1

type lister struct {
	Request
	Result
	position map[manifest.ID]int
	outage   cluster.Outage
}

func (l *lister) add(subject health.Subject) {
	switch at, known := l.position[subject.ID]; {
	case !known:
		l.position[subject.ID] = len(l.Subjects)
		l.Subjects = append(l.Subjects, subject)
	case at != excluded && subject.Gates:
		l.Subjects[at].Gates = true
	}
}

// addLocated adds subject, unless err says why it could not be located. It reports whether the cluster still answers.
func (l *lister) addLocated(ctx context.Context, name string, subject health.Subject, err error) bool {
	if l.outage.Note(ctx, err); err != nil {
		l.Unlocated = append(l.Unlocated, name+": "+err.Error())
	} else {
		l.add(subject)
	}
	return l.outage.Err() == nil
}

// absentJob is the verdict on a Job that is gone, by what the inventory has on record.
func (l *lister) absentJob(id manifest.ID) *health.Verdict {
	advice := "; change it or request a reconcile to run it again"
	if l.Atomic {
		advice = "; the next upgrade runs it again"
	}
	switch l.Inventory[id].Job {
	case inventory.JobFailed:
		return &health.Verdict{Phase: health.Failed, Message: "the Job failed, and its TTL has removed it" + advice}
	case inventory.JobIncomplete:
		return &health.Verdict{Phase: health.Failed, Message: health.LostJob + advice}
	}
	return &health.Verdict{}
}

func (l *lister) addObjects(gates func(manifest.Object) bool) {
	for _, outcome := range l.Revision.Outcomes {
		item := outcome.Item
		subject := health.Subject{Location: item.Location, Owned: true, Gates: gates(item.Manifest)}
		foreign := outcome.UID != "" && outcome.Owner != l.Owner
		switch {
		case foreign || item.Manifest.Directives.Ignore:
		case outcome.Verdict != converge.Held && l.Inventory[item.ID].Job != inventory.JobComplete && health.HasTTL(item.Manifest):
			subject.IfAbsent = l.absentJob(item.ID)
			l.add(subject)
		case outcome.Verdict == converge.Skipped || outcome.Verdict == converge.Held:
			l.position[item.ID] = excluded
		default:
			l.add(subject)
		}
	}
	for _, item := range l.Revision.Unchecked {
		subject := health.Subject{Location: item.Location, Owned: true, Gates: gates(item.Manifest)}
		if health.HasTTL(item.Manifest) {
			subject.IfAbsent = l.absentJob(item.ID)
		}
		if !item.Resource.Empty() {
			l.add(subject)
		}
	}
}

// addHeldApps keeps wait from passing while a child that would bring workloads has never been applied.
func (l *lister) addHeldApps(ctx context.Context) {
	for _, obj := range l.Revision.Withheld {
		if !l.Wait || !flux.IsApp(obj.ID) || obj.Directives.Ignore {
			continue
		}
		mapping, err := l.Kinds.Lookup(ctx, obj.GroupVersionKind())
		if !l.addLocated(ctx, obj.String(), health.Subject{Location: mapping.Locate(obj.ID), Gates: true, IfAbsent: heldApp}, err) {
			return
		}
	}
}

func (l *lister) addRecorded(ctx context.Context) {
	unknown := map[schema.GroupKind]error{}
	for _, id := range l.Inventory.IDs() {
		var mapping cluster.Mapping
		kind := id.GroupKind()
		if unknown[kind] == nil {
			mapping, unknown[kind] = l.Kinds.LookupAnyVersion(ctx, kind.WithVersion(l.Inventory[id].Version))
		}
		subject := health.Subject{Location: mapping.Locate(id), Owned: true, Gates: l.Wait, IfAbsent: lostObject}
		if kind == health.JobKind {
			subject.IfAbsent = l.absentJob(id)
		}
		if !l.addLocated(ctx, id.String(), subject, unknown[kind]) {
			return
		}
	}
}

func (l *lister) addHealthChecks(ctx context.Context) {
	for _, ref := range l.HealthChecks {
		if l.outage.Err() != nil {
			return
		}
		at, err := l.locate(ctx, ref)
		l.addLocated(ctx, ref.Kind+"/"+ref.Name, health.Subject{Location: at, Gates: true}, err)
	}
}

func (l *lister) locate(ctx context.Context, ref core.ObjectReference) (cluster.Location, error) {
	apiVersion := cmp.Or(ref.APIVersion, usualAPIVersions[ref.Kind])
	if apiVersion == "" {
		return cluster.Location{}, errors.New("its entry in healthChecks needs an apiVersion")
	}
	gvk := schema.FromAPIVersionAndKind(apiVersion, ref.Kind)
	mapping, err := l.Kinds.LookupAnyVersion(ctx, gvk)
	return mapping.Locate(manifest.ID{Group: gvk.Group, Kind: gvk.Kind, Name: ref.Name, Namespace: cmp.Or(ref.Namespace, l.Namespace)}), err
}
