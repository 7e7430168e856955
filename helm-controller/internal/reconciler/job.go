package reconciler

import (
	"context"
	"fmt"
	"maps"
	"time"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/helm-controller/internal/record"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
)

// job is a running action and what it was started for.
type job struct {
	*helm.Job
	step decide.Step
	// want is nil for a job that was started while the source asked for something else, or for nothing that could be had.
	want   *desired.Release
	stored *helm.Stored
	// target is the revision that a rollback goes back to.
	target int
	// remedy says that the job undoes a failure.
	remedy bool
	// tentative says that an uninstall has yet to find out whether the next release can be installed.
	tentative bool
	// admitted is the revision that the job is applying, once it is.
	admitted *helmv1.Snapshot
	// reserved are the objects that an uninstall leaves for other apps.
	reserved []manifest.ID
	// failuresBefore are the counts that its failure adds to. To set them is safe to repeat, which to raise them is not.
	failuresBefore record.Failures
}

func (j *job) cancel() {
	if j != nil {
		j.Cancel()
	}
}

func (j *job) mayCancel() bool {
	return j.tentative || j.step != decide.Uninstall && j.step != decide.HandBack
}

// isForCandidate reports whether the job is about the wanted release, and not about the one that is there.
func (j *job) isForCandidate() bool {
	return j.tentative || j.step == decide.Install || j.step == decide.Upgrade || j.step == decide.Adopt
}

// isPreparing reports whether the job has yet to change the release.
func (j *job) isPreparing() bool { return j.isForCandidate() && j.admitted == nil }

func (b *backend) start(step decide.Step, work helm.Work, leftovers []prune.Leftover) *job {
	var reserved []manifest.ID
	for _, leftover := range leftovers {
		if leftover.Reserved {
			reserved = append(reserved, leftover.Recorded)
		}
	}
	job := b.newJob(step, work, leftovers)
	job.reserved = reserved
	if step == decide.Rollback {
		job.target = b.record().RollbackTarget()
	}
	if (step == decide.Rollback || step == decide.Test) && !b.isCurrent {
		job.want = nil
	}
	// A job goes on in the cluster that it began in, and what it leaves is on record there.
	b.state.job, b.Memory.Pinned = job, new(b.Place)
	return job
}

func (b *backend) newJob(step decide.Step, work helm.Work, leftovers []prune.Leftover) *job {
	inventory := maps.Clone(b.Inventory)
	if b.stored.Exists() {
		maps.Copy(inventory, b.stored.Newest.Inventory())
	}
	setting := helm.Setting{
		Connection: b.connection, Owner: b.Owner(), Spec: b.hr.Spec.DeepCopy(), Stored: b.stored, Inventory: inventory, Leftovers: leftovers,
		Rules: b.Memory.Rules, Secrets: b.state.secrets, Derived: &b.state.tracer.Derived, Wake: b.Watches.Wake,
		KnowsSecrets: b.knowsSecrets(), InstallNamespace: b.Pruner().InstallNamespace, Fence: b.fence, StillWants: b.AskOwner(),
	}
	return &job{Job: b.runner.Start(setting, work), step: step, want: b.want, stored: b.stored, failuresBefore: b.record().Failures()}
}

// pollJobs records the outcome of a job that has ended, and takes up the proposal of one that has not.
func (b *backend) pollJobs(ctx context.Context) error {
	if check := b.state.check; check != nil {
		if _, _, outcome := check.Poll(); outcome != nil {
			check.Cancel()
			b.stored, b.state.check = check.stored, nil
			b.recordCheckResult(check, outcome)
		}
	}
	job := b.state.job
	if job == nil {
		return nil
	}
	b.stored = job.stored
	proposal, _, outcome := job.Poll()
	if outcome == nil {
		if proposal != nil {
			b.answer = &answer{job: job, proposal: proposal}
		}
		if proposal != nil && job.step == decide.Rollback && b.hr.DeletionTimestamp == nil {
			b.acceptRollback(ctx, job)
		}
		return nil
	}
	b.recordJobResult(job, outcome)
	// Only the job knows of a failure, so it is kept until that is on record.
	if outcome.Err != nil && !outcome.Cancelled && (outcome.Admitted || job.step == decide.Test) {
		if err := b.Save(ctx); err != nil {
			return err
		}
	}
	b.state.check.cancel()
	b.state.job, b.state.check, b.state.attempt.checked, b.state.stored, b.Memory.Pinned, b.ended = nil, nil, nil, nil, nil, job
	// The job may have run in another cluster than the spec now names.
	if err := b.Connect(ctx); err != nil {
		return err
	}
	return b.connectHelm()
}

// answer is given to a job at the end of the pass, when all that follows from it is in the status.
type answer struct {
	job      *job
	proposal *helm.Proposal
	accepted bool
	// deferred has the job go on waiting, since other apps have yet to say whether they want what it drops.
	deferred  bool
	deletions []prune.Leftover
}

func (a *answer) accept(deletions []prune.Leftover) { a.accepted, a.deletions = true, deletions }

// acceptRollback needs nobody's approval, so what could hold data stays until someone gives one.
func (b *backend) acceptRollback(ctx context.Context, job *job) {
	release := b.answer.proposal.Release
	deletions, err := b.Leftovers(ctx, &rollout.Revision{Unchecked: release.Items, Withheld: release.Withheld, Spare: b.spareTakenOver, IsRollback: true})
	if err != nil {
		_ = b.backOffAfterError(job, err) // The next pass reports it.
		return
	}
	if b.Spec.Guarded {
		b.Pruner().HoldData(ctx, deletions)
	}
	snapshot := release.Snapshot
	snapshot.Action = helmv1.ActionRollback
	if target := b.record().Snapshot(job.target); target != nil {
		snapshot.BuildDigest, snapshot.TestHooks = target.BuildDigest, target.TestHooks
		snapshot.SourceRevision, snapshot.ChartDigest = target.SourceRevision, target.ChartDigest
	}
	b.recordProposal(job, snapshot)
	b.answer.accept(deletions)
}

// spareTakenOver keeps a remediation from deleting an object that is older than the revisions that it undoes, and so has moved there.
func (b *backend) spareTakenOver(ctx context.Context, at cluster.Location) (string, error) {
	var firstAttempt time.Time
	switch job := b.state.job; {
	case job != nil:
		for _, snapshot := range b.hr.Status.History {
			if snapshot.Version > job.target {
				firstAttempt = snapshot.LastDeployed.Time
			}
		}
	case b.stored.Exists():
		// An uninstall undoes them all.
		firstAttempt = b.stored.Newest.Snapshot.FirstDeployed.Time
	}
	live, err := b.Target.Lookup(ctx, b.Watches, at, 0)
	if err != nil || live.UID == "" || !live.CreatedAt.Before(firstAttempt) {
		return "", err
	}
	return "a rollback deletes only what the failed revision created", nil
}

func (b *backend) recordProposal(job *job, snapshot helmv1.Snapshot) {
	b.recordRevision(job.stored.Identity, b.answer.proposal.Release, snapshot)
	b.RecordJobs(b.answer.proposal.Release.PendingJobs())
	job.admitted, job.failuresBefore = &snapshot, b.record().Failures()
}

// answerProposal lets a job go on once its revision is on record, or else refuses it.
func (b *backend) answerProposal(ctx context.Context, result lifecycle.Result) (err error) {
	// The watches of a job that has ended last until this pass has taken them over.
	b.ended.cancel()
	answer := b.answer
	switch {
	case answer == nil || answer.deferred:
		return nil
	case !answer.accepted:
		if answer.proposal == b.rendered {
			b.state.attempt.rendered = &rendered{Proposal: answer.proposal, revisions: answer.job.stored.Revisions}
		}
		answer.job.Refuse()
		return nil
	case result.Progressing:
		err = b.Checkpoint(ctx, result.Message)
	default:
		err = b.Save(ctx)
	}
	if err != nil {
		// The next pass decides again, perhaps on another spec.
		answer.job.admitted, answer.job.tentative = nil, answer.job.step == decide.Uninstall
		return err
	}
	answer.job.Admit(answer.deletions)
	return nil
}

// describeJob words Ready while a job runs.
func (b *backend) describeJob(job *job) (lifecycle.Result, error) {
	_, progress, _ := job.Poll()
	release, waits := job.stored.Name(), phrase.List(progress.Problems, "; ", report.ItemsToShow)
	switch {
	case job.remedy:
		// The status write of the pass that started the job may have been lost.
		b.Status.Phase = core.PhaseRollingBack
		return lifecycle.Result{}, b.record().StandingFailure()
	case job.step == decide.Test:
		return lifecycle.Result{Progressing: true, Message: "Running the tests of release " + release}, nil
	case job.step == decide.Uninstall && !job.tentative:
		return lifecycle.Result{Progressing: true, Message: "Uninstalling release " + release}, nil
	case job.admitted == nil && waits != "":
		return lifecycle.Result{Progressing: true, Message: "Waiting for " + waits}, nil
	case job.admitted == nil:
		// Nothing has changed yet, and perhaps nothing will.
		return lifecycle.Result{Undecided: true}, nil
	}
	message := fmt.Sprintf("Running the %s of release %s with chart %s", job.admitted.Action, release, record.ChartOf(*job.admitted))
	if waits != "" {
		message += ": waiting for " + waits
	} else {
		progress = health.Summary{State: core.Progressing, Problems: []string{"Helm is at work"}}
	}
	b.ObserveHealth(progress, true)
	return lifecycle.Result{Progressing: true, Message: message}, nil
}
