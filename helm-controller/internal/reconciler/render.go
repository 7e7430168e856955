package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

// Resolve implements delivery.Backend. Whether the inputs have changed is told from Helm's storage, so it observes the release too.
func (b *backend) Resolve(ctx context.Context) (delivery.Inputs, error) {
	inputs, wantErr := b.findWant(ctx)
	if b.want != nil && b.want.InputsID != b.state.attempt.inputs {
		b.state.check.cancel()
		b.state.attempt, b.state.check = attempt{inputs: b.want.InputsID}, nil
	}
	if err := b.observe(ctx); err != nil || b.want == nil {
		return inputs, cmp.Or(err, wantErr)
	}
	if job := b.state.job; job != nil {
		// What a job was about to write when it was paused is outdated by now, whatever becomes of the candidate.
		if inputs.Changed = b.supersedes(job); inputs.Changed && !b.fence.IsOpen() {
			job.Cancel()
		}
		return inputs, nil
	}
	state := b.record().StateFor(b.want)
	if b.step = decide.Next(state, &b.hr.Spec); b.step == decide.InSync && b.rivals().HaveLeftAnObject(ctx, b.stored.Newest, b.Now()) {
		state.Matches = false
		b.step = decide.Next(state, &b.hr.Spec)
	}
	inputs.Changed = b.uninstallReason() != "" || b.mayRelease()
	return inputs, nil
}

// mayRelease reports whether an install or upgrade is needed, and no pause after a failure stands in its way.
func (b *backend) mayRelease() bool {
	if b.step != decide.Install && b.step != decide.Upgrade {
		return false
	}
	b.wakeIfAhead(b.state.attempt.pauseUntil)
	return !b.Now().Before(b.state.attempt.pauseUntil) || b.record().ForceRequest() != ""
}

// Render implements delivery.Backend. A chart is rendered by a job, which stops and proposes the revision just before it would store it.
func (b *backend) Render(_ context.Context, inputs delivery.Inputs) (*rollout.Revision, error) {
	attempt := &b.state.attempt
	switch {
	case inputs.Missing != nil:
		return nil, errclass.Retry(reasonValuesFailed, inputs.Missing)
	case b.state.job != nil:
		return b.renderBeside(b.state.job)
	case !inputs.Changed && b.step != decide.Adopt:
		return b.currentRevision(), nil
	case b.isBackingOff(attempt.backoff):
		return nil, attempt.err
	case b.uninstallReason() != "" && b.isBackingOff(b.state.upkeep):
		return nil, b.state.upkeep.err
	case b.uninstallReason() != "":
		return b.uninstallCandidate(), nil
	case b.step == decide.Adopt:
		b.start(b.step, helm.Adopt(b.build(), b.fluxVouches), nil)
		return nil, nil
	}
	admits := b.Admits(b.want.Content)
	if known := attempt.rendered; known != nil && slices.Equal(known.revisions, b.stored.Revisions) && (admits || known.isTrial) {
		return b.candidateOf(known.Proposal), nil
	}
	if admits {
		b.start(b.step, b.release(), nil)
	} else {
		b.start(b.step, helm.Trial(b.release()), nil)
	}
	return nil, nil
}

func (b *backend) release() helm.Work {
	if b.step == decide.Install {
		return helm.Install(b.build())
	}
	return helm.Upgrade(b.build())
}

// renderBeside serves a pass in which a job runs. A rollout makes way only for a candidate that has rendered and may go.
func (b *backend) renderBeside(job *job) (*rollout.Revision, error) {
	attempt := &b.state.attempt
	switch {
	case !b.supersedes(job):
		if b.answer == nil || job.step == decide.Rollback {
			return nil, nil
		} else if job.tentative {
			return b.uninstallCandidate(), nil
		}
		return b.candidateOf(b.answer.proposal), nil
	case job.isPreparing():
		job.Cancel()
	case !b.Admits(b.want.Content) || b.uninstallReason() != "" || b.state.check != nil:
	case attempt.checked != nil:
		return b.candidateOf(attempt.checked), nil
	case b.isBackingOff(attempt.backoff):
		return nil, attempt.err
	case job.step == decide.Install:
		b.state.check = b.newJob(decide.Install, helm.Check(b.build(), 0), nil)
	default:
		b.state.check = b.newJob(decide.Upgrade, helm.Check(b.build(), job.stored.Revisions[0].Version+1), nil)
	}
	return nil, nil
}

// supersedes reports whether want would make a job end otherwise. It never cancels an uninstall.
func (b *backend) supersedes(job *job) bool {
	if job.want == nil {
		return job.mayCancel() && b.want.InputsID != b.hr.Status.LastAttemptedInputs
	}
	return job.mayCancel() && b.want.Outcome != job.want.Outcome
}

func (b *backend) wantedRevision() *rollout.Revision {
	return &rollout.Revision{Name: b.want.Name(), Digest: b.want.Chart.Artifact.Digest, Content: b.want.Content, Start: core.PhaseApplying}
}

// currentRevision is the candidate that needs no install or upgrade: the release has it already, or it has failed.
func (b *backend) currentRevision() *rollout.Revision {
	b.isCurrent = true
	revision := b.wantedRevision()
	if b.step != decide.InSync && b.step != decide.Test {
		revision.IsAdmitted, revision.Written = true, true
		return revision
	}
	b.hr.Status.LastAttemptedInputs = b.want.InputsID
	b.record().ForgetFailures()
	admitted := b.Status.Admitted
	isOnRecord := revision.Content == "" || admitted != nil && admitted.Content == revision.Content && admitted.Applied
	revision.Start, revision.Written = core.PhaseVerifying, b.step == decide.InSync
	revision.IsAdmitted = revision.Written && isOnRecord && b.Status.Phase.IsVerified()
	return revision
}

func (b *backend) candidateOf(rendered *helm.Proposal) *rollout.Revision {
	b.rendered = rendered
	revision := b.wantedRevision()
	revision.Name = cmp.Or(b.want.Chart.Revision, rendered.Release.Snapshot.ChartVersion)
	revision.Unchecked, revision.Withheld = rendered.Release.Items, rendered.Release.Withheld
	return revision
}

func (b *backend) uninstallReason() string {
	return b.record().UninstallReason(b.state.attempt.renamed)
}

// uninstallCandidate has the wanted content, so that its approval covers the install too. Otherwise the app would be down until a second one.
func (b *backend) uninstallCandidate() *rollout.Revision {
	revision, newest := b.removal(), b.stored.Revisions[0]
	revision.Name, revision.Content, revision.Start = b.want.Name(), b.want.Content, core.PhaseApplying
	revision.Uninstall = &rollout.Uninstall{
		Reason: fmt.Sprintf("%s, which would uninstall release %s", b.uninstallReason(), b.stored.Name()),
		Record: plan.Step{
			ID: manifest.ID{Kind: "Secret", Namespace: b.stored.Identity.StorageNamespace, Name: newest.Secret}, Action: core.PlanDelete, UID: newest.UID,
		},
	}
	return revision
}

// removal is the revision that keeps nothing of the release.
func (b *backend) removal() *rollout.Revision {
	revision := &rollout.Revision{Uninstall: &rollout.Uninstall{}}
	if newest := b.stored.Newest; newest != nil {
		revision.Unchecked, revision.Withheld = newest.Items, newest.Withheld
	}
	return revision
}

// Preview implements delivery.Backend. It compares the candidate's manifest with the release's.
func (b *backend) Preview(ctx context.Context, candidate *rollout.Revision) (delivery.Preview, error) {
	if candidate.Uninstall != nil {
		return delivery.Preview{Content: candidate.Content}, nil
	}
	// A window has closed, or Manual been set, since the job began, and only a trial lists the hooks.
	if b.state.job != nil {
		return delivery.Preview{}, errclass.Wait(core.AwaitingApprovalReason, errors.New("the change needs a plan"))
	}
	// The old values may be secrets that are no longer known.
	blind := b.observed().MayHoldSecrets() && !b.knowsSecrets() || b.stored.Exists() && b.stored.Revisions[0].UID != b.state.settled
	steps, err := b.stored.StepsTo(ctx, b.Watches, b.rendered, diff.Masking{Secrets: b.state.secrets, Blind: blind}, b.Spec.Interval)
	return delivery.Preview{Content: fmt.Sprint(candidate.Content, " ", b.rendered.Release.Snapshot.Version), Steps: steps}, err
}

// Begin implements delivery.Backend. A revision begins when its job may store it, or uninstall its predecessor.
func (b *backend) Begin(ctx context.Context, candidate *rollout.Revision, deletions []prune.Leftover) (bool, error) {
	switch job := b.state.job; {
	case b.isCurrent:
		return true, nil
	case job == nil && candidate.Uninstall != nil:
		next, err := b.findSuccessor(ctx)
		if err == nil {
			b.start(decide.Uninstall, helm.UninstallForSuccessor(b.build(), next), deletions).tentative = true
		}
		return false, err
	case job == nil:
		b.start(b.step, b.release(), nil)
		return false, nil
	case b.supersedes(job):
		job.Cancel()
		return false, nil
	}
	return b.acceptRelease(ctx, deletions)
}

func (b *backend) acceptRelease(ctx context.Context, deletions []prune.Leftover) (bool, error) {
	job, proposal, status := b.state.job, b.answer.proposal, &b.hr.Status
	if err := b.limits().Admit(ctx, proposal.Release, b.Inventory); err != nil {
		return false, b.backOffAfterError(job, err)
	}
	if b.answer.accept(deletions); proposal.Preliminary {
		begun := job.tentative
		job.tentative = false
		return begun, nil
	}
	snapshot := proposal.Release.Snapshot
	snapshot.Action, snapshot.BuildDigest = helmv1.ActionUpgrade, job.want.BuildDigest
	snapshot.SourceRevision, snapshot.ChartDigest = job.want.Chart.Revision, job.want.Chart.Artifact.Digest
	if job.step == decide.Install {
		snapshot.Action = helmv1.ActionInstall
	}
	if status.LastAttemptedInputs != job.want.InputsID {
		status.LastAttemptedInputs = job.want.InputsID
		b.record().ForgetFailures()
	}
	status.LastAttemptedReleaseAction, status.LastAttemptedRevision = snapshot.Action, snapshot.ChartVersion
	status.LastAttemptedGeneration, status.LastHandledForceAt = b.hr.Generation, cmp.Or(b.record().ForceRequest(), status.LastHandledForceAt)
	b.recordProposal(job, snapshot)
	b.NoteWrite()
	b.Forget(helmv1.RemediatedCondition)
	b.Forget(helmv1.TestSuccessCondition)
	return true, nil
}

// findSuccessor returns what an install of the wanted release would find in storage. It fails if that release is another's.
func (b *backend) findSuccessor(ctx context.Context) (*helm.Stored, error) {
	running, wanted := b.stored.Identity, b.hr.WantedRelease()
	if wanted.ReleaseName == running.ReleaseName && wanted.StorageNamespace == running.StorageNamespace {
		return &helm.Stored{Identity: wanted}, nil
	}
	next, err := b.connection.Observe(ctx, b.Watches, b.observer(), wanted, nil, 0)
	if err == nil {
		err = b.checkOwner(ctx, next)
	}
	// One that exists is going to be adopted, so its name is no obstacle.
	if err == nil && next.Exists() {
		next = &helm.Stored{Identity: wanted}
	}
	return next, err
}
