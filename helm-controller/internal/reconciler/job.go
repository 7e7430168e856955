package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/text/phrase"
)

// job is a running action and what it was started for.
type job struct {
	*helm.Job
	step decide.Step
	// want may be nil for an uninstall or a hand-back.
	want   *want
	stored *helm.Stored
	// cluster is where the job acts.
	cluster core.ClusterIdentity
	// target is the revision that a rollback goes back to.
	target int
	// remedy says that the job undoes a failure.
	remedy bool
	// tentative says that an uninstall has yet to find out whether the next release can be installed.
	tentative bool
	// admitted is the revision that the job is applying, once it is.
	admitted *helmv1.Snapshot
}

func (r *run) start(step decide.Step, work helm.Work) *job {
	inventory := maps.Clone(r.inventory)
	if r.stored.Exists() {
		maps.Copy(inventory, r.stored.Newest.Inventory())
	}
	setting := helm.Setting{
		Connection: r.connection, Owner: r.owner(), Spec: r.hr.Spec.DeepCopy(), Stored: r.stored, Inventory: inventory,
		Rules: r.State.rules, Secrets: r.State.secrets, Derived: &r.State.trace.Derived, Wake: r.Watches.Wake, InstallNamespace: r.installNamespace(),
		Fence: r.Fence,
	}
	r.State.job = &job{
		Job: r.runner.Start(setting, work), step: step, want: r.want, stored: r.stored, cluster: r.cluster,
		remedy: step == decide.Rollback || step == decide.Uninstall && *r.failures() > 0,
	}
	return r.State.job
}

// tend looks after the running job, and reports whether it has ended.
func (r *run) tend(ctx context.Context) (bool, error) {
	job := r.State.job
	r.stored = job.stored
	proposal, _, outcome := job.Poll()
	switch {
	case outcome != nil:
		r.State.job, r.State.stored = nil, nil
		r.harvest(job, outcome)
		return true, nil
	// Nothing stuck may hold up the change that mends it. Half an uninstall helps nobody.
	case job.mayCancel() && (r.hr.DeletionTimestamp != nil || r.want != nil && r.want.outcome != job.want.outcome):
		job.Cancel()
	case proposal != nil && job.step != decide.Rollback && !r.confinesTenants(ctx, job, proposal):
		job.Refuse()
	case proposal != nil && proposal.Preliminary:
		r.answerPreliminary(job, proposal)
	case proposal != nil:
		return false, r.answer(ctx, job, proposal)
	}
	return false, nil
}

func (j *job) mayCancel() bool {
	return j.tentative || j.step != decide.Uninstall && j.step != decide.HandBack
}

// answerPreliminary lets a job take the step that has to precede a revision: to write its CRDs, or to uninstall its predecessor.
func (r *run) answerPreliminary(job *job, proposal *helm.Proposal) {
	if job.tentative && r.want == nil || !job.tentative && !r.mayRelease(job, proposal) {
		job.Refuse()
		return
	}
	job.tentative = false
	job.Admit(nil)
}

// answer admits a revision, once it is on record, or refuses one that has to wait.
func (r *run) answer(ctx context.Context, job *job, proposal *helm.Proposal) error {
	snapshot := proposal.Release.Snapshot
	if job.step == decide.Rollback {
		r.acceptRollback(job, &snapshot)
	} else if !r.acceptRelease(job, proposal, &snapshot) {
		job.Refuse()
		return nil
	}
	r.record(job.stored.Identity, proposal.Release, snapshot)
	job.admitted = &snapshot
	save := r.Save
	if result, err := r.whileRunning(nil); err == nil {
		save = func(ctx context.Context) error { return r.Checkpoint(ctx, result.Message) }
	}
	if err := save(ctx); err != nil {
		job.admitted = nil
		return err
	}
	job.Admit(proposal.Dropped)
	return nil
}

func (r *run) acceptRollback(job *job, snapshot *helmv1.Snapshot) {
	snapshot.Action = helmv1.ActionRollback
	if target := r.snapshotOf(job.target); target != nil {
		snapshot.BuildDigest, snapshot.TestHooks = target.BuildDigest, target.TestHooks
	}
}

// mayRelease reports whether release control and the prune guard let a revision pass.
func (r *run) mayRelease(job *job, proposal *helm.Proposal) bool {
	// A window may have closed, or Manual been set, since the job began.
	if !r.barrier().Admits(r.hr.Status.Admitted, job.want.content) {
		return false
	}
	if deletions := r.propose(proposal.Deletions, len(proposal.Release.Items)); !r.gate(deletions) {
		r.State.obstacle.held = &deletions
		return false
	}
	return true
}

func (r *run) acceptRelease(job *job, proposal *helm.Proposal, snapshot *helmv1.Snapshot) bool {
	status := &r.hr.Status
	var approved string
	if status.Admitted != nil {
		approved = status.Admitted.Plan
	}
	if !r.mayRelease(job, proposal) {
		return false
	}
	snapshot.Action, snapshot.BuildDigest = helmv1.ActionUpgrade, job.want.buildDigest
	if job.step == decide.Install {
		snapshot.Action = helmv1.ActionInstall
	}
	status.LastAttemptedReleaseAction, status.LastAttemptedRevision, status.LastAttemptedGeneration = snapshot.Action, snapshot.ChartVersion, r.hr.Generation
	status.LastHandledForceAt = cmp.Or(r.forceRequest(), status.LastHandledForceAt)
	r.State.obstacle.held = nil
	r.BeginChange(cmp.Or(job.want.chart.revision, snapshot.ChartVersion), cmp.Or(r.ApprovedPlan(), approved), r.Now())
	r.Forget(helmv1.RemediatedCondition)
	r.Forget(helmv1.TestSuccessCondition)
	return true
}

// whileRunning ends a pass during which a job runs.
func (r *run) whileRunning(err error) (lifecycle.Result, error) {
	job := r.State.job
	_, progress, _ := job.Poll()
	switch {
	case err != nil:
		return r.NotSynced(err)
	case job.remedy && !job.tentative:
		return r.NotSynced(r.standingFailure())
	case job.step == decide.Test:
		return lifecycle.Result{Progressing: true, Message: "Running the tests of release " + r.releaseName()}, nil
	case job.step == decide.Uninstall && !job.tentative:
		r.ObserveUnapplied(meta.ProgressingReason, "")
		return lifecycle.Result{Progressing: true, Message: "Uninstalling release " + r.releaseName()}, nil
	case job.admitted == nil && len(progress.Problems) > 0:
		r.ObserveUnapplied(meta.ProgressingReason, "")
		return lifecycle.Result{Progressing: true, Message: "Waiting for " + phrase.List(progress.Problems, "; ", delivery.ItemsToShow)}, nil
	case job.admitted == nil:
		// Nothing has changed yet, and perhaps nothing will.
		if r.HoldsBack() {
			r.ObserveSync("")
		}
		return lifecycle.Result{Undecided: true}, nil
	}
	message := fmt.Sprintf("Running the %s of release %s with chart %s", job.admitted.Action, r.releaseName(), chartOf(*job.admitted))
	if len(progress.Problems) > 0 {
		message += ": waiting for " + phrase.List(progress.Problems, "; ", delivery.ItemsToShow)
	} else {
		progress = health.Summary{State: core.Progressing, Problems: []string{"Helm is at work"}}
	}
	r.ObserveHealth(progress, true)
	r.ObserveUnapplied(meta.ProgressingReason, "")
	return lifecycle.Result{Progressing: true, Message: message}, nil
}

func chartOf(snapshot helmv1.Snapshot) string {
	return snapshot.ChartName + "@" + snapshot.ChartVersion
}
