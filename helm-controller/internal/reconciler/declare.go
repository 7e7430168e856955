package reconciler

import (
	"context"
	"errors"
	"time"

	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/helm-controller/internal/record"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

// listing is what some inputs render to, whether or not they may be released.
type listing struct {
	inputs  string
	release *helm.Release
	// job renders them if no other has. err is why that failed, and is tried again at retryAt.
	job     *helm.Job
	err     error
	retryAt time.Time
}

func (l *listing) cancel() {
	if l.job != nil {
		l.job.Cancel()
	}
	l.job = nil
}

// ObserveSuspended implements lifecycle.SuspendedObserver.
func (r *reconciler) ObserveSuspended(ctx context.Context, p *pass) {
	b := r.newBackend(p)
	b.DeclareSuspended(ctx, b)
}

// Declare implements delivery.Backend. It renders only what no other job has rendered or is about to.
func (b *backend) Declare(ctx context.Context, source sources.Source) (ownership.Build, error) {
	if b.hr.DeletionTimestamp != nil {
		return ownership.Build{}, nil
	}
	chart, err := b.chart.Peek(ctx, source)
	if err != nil {
		return ownership.Build{}, err
	}
	wanted, err := b.gather(ctx, chart)
	if err != nil {
		return ownership.Build{}, err
	}
	listed, isThisPass := &b.state.listing, b.want != nil && b.want.InputsID == wanted.InputsID
	if listed.inputs != wanted.InputsID {
		listed.cancel()
		*listed = listing{inputs: wanted.InputsID}
	}
	released := isThisPass && b.isInSync()
	if released {
		listed.release = b.stored.Newest
	} else if isThisPass && b.rendered != nil {
		listed.release = b.rendered.Release
	}
	if listed.release == nil {
		if err := b.list(ctx, wanted); err != nil {
			return ownership.Build{}, err
		}
	}
	listed.cancel()

	build := ownership.Build{Withheld: listed.release.Withheld, Secrets: b.state.secrets, SecretNames: b.Memory.SecretNames, Applied: released}
	for _, item := range listed.release.Items {
		obj := item.Manifest
		obj.ID = item.ID
		build.Objects = append(build.Objects, obj)
		if released && b.IsLocal() && ownership.HasVersion(item.ID) && !item.Resource.Empty() {
			// An object that cannot be looked up has no version, and is left out.
			live, _ := b.Target.Lookup(ctx, b.Watches, item.Location, b.Spec.Interval)
			build.AppliedVersions = ownership.NoteVersion(build.AppliedVersions, item.ID, live.Version)
			// That watch may be behind the answer to Helm's write.
			build.AppliedVersions = ownership.NoteVersion(build.AppliedVersions, item.ID, b.Memory.Monitor.Version(item.ID))
		}
	}
	return build, nil
}

// list fills in the listing's release, or says why it has none yet.
func (b *backend) list(ctx context.Context, wanted *desired.Release) error {
	listed, attempt := &b.state.listing, b.state.attempt
	if listed.job != nil {
		_, _, outcome := listed.job.Poll()
		if outcome == nil {
			return ownership.ErrBuilding
		}
		if listed.cancel(); outcome.Err == nil {
			listed.release = outcome.Proposal.Release
			return nil
		}
		listed.err, listed.retryAt = outcome.Err, b.Now().Add(record.LongestPause)
		if artifact.IsOutage(outcome.Err) {
			listed.retryAt = b.Now().Add(artifact.OutageRetry)
		}
	}
	isTried := b.want != nil && attempt.inputs == wanted.InputsID
	switch {
	case listed.err != nil && b.wakeIfAhead(listed.retryAt):
		return listed.err
	case isTried && attempt.err != nil:
		return attempt.err
	case isTried && (b.state.check != nil || b.state.job.isRendering(wanted)):
		return ownership.ErrBuilding
	case b.Target == nil:
		return errors.New("its cluster is not at hand")
	}
	if err := b.connectHelm(); err != nil {
		return err
	}
	stored, err := b.connection.Observe(ctx, b.Watches, b.observer(), b.hr.WantedRelease(), b.state.stored, b.Spec.Interval)
	if err != nil {
		return err
	}
	// The job goes by the backend's view, and this may be called in the middle of a pass.
	view := *b
	view.want, view.stored = wanted, stored
	listed.job = view.newJob(decide.Upgrade, helm.List(view.build()), nil).Job
	return ownership.ErrBuilding
}

// isRendering reports whether the job is about to propose what wanted renders to.
func (j *job) isRendering(wanted *desired.Release) bool {
	if j == nil || j.want == nil || j.want.InputsID != wanted.InputsID || !j.isPreparing() {
		return false
	}
	_, progress, _ := j.Poll()
	return len(progress.Problems) == 0
}
