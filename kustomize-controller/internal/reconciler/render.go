package reconciler

import (
	"cmp"
	"context"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/kustomize-controller/internal/desired"
	"fairlead.dev/kustomize-controller/internal/namespace"
)

// Resolve implements delivery.Backend.
func (b *backend) Resolve(ctx context.Context) (delivery.Inputs, error) {
	// What was built for one address must never be repaired onto another.
	if b.state.host != b.Target.Host {
		b.state.builds = builds{host: b.Target.Host}
	}
	if b.state.admittedContent != cmp.Or(b.Status.Admitted, &core.Admission{}).Content {
		b.state.admitted, b.state.admittedContent, b.state.failed = nil, "", nil
	}
	source, err := b.builder.Source(ctx, b.Watches, b.ks)
	if err != nil {
		return delivery.Inputs{}, err
	}
	found := delivery.Inputs{Source: desired.SourceOf(b.ks), Artifact: source.Artifact, Applies: source.Artifact}
	b.inputs, found.Missing = b.builder.Gather(ctx, b.Watches, b.ks, source)
	b.inputs.Source, found.Versions = source, b.inputs.Versions
	found.Changed = b.inputs.ID != b.ks.Status.AppliedInputs && (b.state.admitted == nil || b.inputs.ID != b.state.admitted.InputsID)
	return found, nil
}

// Render implements delivery.Backend.
func (b *backend) Render(ctx context.Context, inputs delivery.Inputs) (*rollout.Revision, error) {
	if b.ks.Status.LastAttemptedRevision = inputs.Artifact.Revision; inputs.Missing != nil {
		return nil, errclass.Retry(meta.BuildFailedReason, inputs.Missing)
	}
	set, err := b.build(ctx)
	if err != nil {
		return nil, err
	}
	// Changed apps go first, so one that only has a new revision to report waits for them.
	admitted, isNew := b.state.admitted, set != b.state.newest
	b.state.newest = set
	if isNew && admitted != nil && set.Fingerprint == admitted.Fingerprint && lifecycle.IsReady(b.ks) && !b.Requested && b.yield() {
		return nil, delivery.ErrYielded
	}
	b.Memory.SecretNames.Add(set.SecretNames.Values()...)
	b.NoteTranslation(set.Translation)

	candidate := revisionOf(set)
	if b.Spec.Sync.Gates() || b.Spec.RollsBack || set.IsOrdered() {
		if _, err := b.loadKey(ctx); err != nil {
			return nil, err
		}
		candidate.Content = b.contentOf(set)
		b.squareRecord(set, candidate.Content)
	}
	b.candidate = set
	if b.compare(candidate); b.Status.Phase.IsRollout() && b.Status.Admitted != nil && b.Status.Admitted.Content != candidate.Content {
		// Later hooks hold up only their own next run, so that a fix goes at once.
		candidate.AwaitsHook = b.hookObserver().Await(ctx, b.Inventory, b.Spec.Timeout, hooks.PreSync, hooks.Sync)
	}
	return candidate, nil
}

func (b *backend) build(ctx context.Context) (*desired.Set, error) {
	previous := b.state.newest
	switch {
	case b.Requested || b.state.applyFailed:
		// Substitution may have guessed a type before the kind's CRD was there.
		previous = nil
	case previous != nil && previous.InputsID == b.inputs.ID && !b.allowRemoteFiles:
		return previous, nil
	}
	request := b.buildRequest(ctx, b.inputs)
	request.Previous, request.Refresh = previous, b.Requested
	set, err := b.builder.Build(ctx, request)
	b.state.last = outcome{inputsID: b.inputs.ID, set: set, err: err, at: b.Now()}
	if err != nil {
		return nil, err
	}
	return set, cmp.Or(errclass.Retry(meta.BuildFailedReason, set.Refusal), set.CheckRoom(b.Inventory, b.Spec.RollsBack))
}

func (b *backend) buildRequest(ctx context.Context, inputs desired.Inputs) desired.Request {
	return desired.Request{Inputs: inputs, Cluster: b.Target.Cluster, Watches: b.Watches, Key: func() (plankey.Key, error) { return b.loadKey(ctx) }}
}

func (b *backend) loadKey(ctx context.Context) (_ plankey.Key, err error) {
	if b.key == nil {
		b.key, err = b.Key(ctx)
	}
	return b.key, err
}

func (b *backend) contentOf(set *desired.Set) string { return b.key.Digest(set.Fingerprint[:]) }

func revisionOf(set *desired.Set) *rollout.Revision {
	revision := &rollout.Revision{
		Name: set.Source.Artifact.Revision, Digest: set.Source.Artifact.Digest, Start: core.PhaseApplying,
		Objects: set.Objects, Hooks: set.HookIDs(), Withheld: set.Withheld,
		Digests: set.Digests, Secrets: set.Secrets, SecretNames: set.SecretNames,
	}
	if len(set.In(hooks.PreSync)) > 0 {
		revision.Start = core.PhasePreSync
	}
	return revision
}

// squareRecord brings the record of release control into line with what is known to be applied, and with a request to try again.
func (b *backend) squareRecord(set *desired.Set, content string) {
	status := &b.ks.Status
	switch applied := b.state.admitted; {
	case status.Admitted == nil && applied != nil && applied.InputsID == status.AppliedInputs:
		// Release control has just been turned on.
		status.Admitted = &core.Admission{Content: b.contentOf(applied), Applied: true}
		status.Rollout = &kustomizev1.Rollout{Artifact: applied.Source.Artifact}
		b.adopt(applied, status.Admitted.Content)
	case status.Admitted != nil && status.Admitted.Applied && set.InputsID == status.AppliedInputs && !b.allowRemoteFiles:
		// Only a new key can have changed the digest, and that must not run hooks again.
		status.Admitted.Content = content
	}

	switch rollout := status.Rollout; {
	case status.RolledBack != nil && (b.Requested || !b.Spec.RollsBack):
		status.RolledBack.Content = ""
	case b.Requested && rollout != nil && rollout.Failed && status.Phase.IsRollout():
		// Hooks that succeeded do not run again.
		rollout.Number, rollout.Failed = rollout.Number+1, false
		rollout.Hooks = slices.DeleteFunc(rollout.Hooks, func(hook kustomizev1.HookStatus) bool {
			return hook.Result == kustomizev1.HookFailed || hook.Phase == string(hooks.SyncFail)
		})
	}
}

// compare says how the candidate stands to the admitted build. One with the same content takes its place, for its newer revision.
func (b *backend) compare(candidate *rollout.Revision) {
	status, set, admitted := &b.ks.Status, b.candidate, b.state.admitted
	var same bool
	switch {
	case status.RolledBack != nil && candidate.Content != "" && status.RolledBack.Content == candidate.Content:
		candidate.IsAdmitted, b.state.failed = true, set
		return
	case status.Admitted != nil:
		same = status.Rollout != nil && status.Admitted.Content == candidate.Content
		candidate.Written = same && status.Admitted.Applied
	case admitted != nil:
		// A status that names other inputs has lost the write that told of the admitted build.
		isOnRecord := status.AppliedInputs == "" || status.AppliedInputs == admitted.InputsID
		same = candidate.Content == "" && admitted.Fingerprint == set.Fingerprint && isOnRecord
	default:
		same = candidate.Content == "" && set.InputsID == status.AppliedInputs
	}
	switch {
	case same && !status.Phase.IsRollback():
		candidate.IsAdmitted = true
		b.adopt(set, candidate.Content)
	case candidate.Written:
		// Git has gone back to what the rollback has restored.
		candidate.Start = core.PhaseSucceeded
	}
}

// Preview implements delivery.Backend.
func (b *backend) Preview(ctx context.Context, candidate *rollout.Revision) (delivery.Preview, error) {
	request, masking := b.Request(candidate, delivery.Round{}), b.masking()
	if b.ks.Annotations[flux.AdoptionAnnotation] == flux.AdoptionTrial {
		request.Predecessor = &converge.Predecessor{
			FieldManager: flux.KustomizeFieldManager, Labels: flux.KustomizeLabels.For(tracker.Owner{NamespacedName: b.Name}),
		}
	}
	preview, err := b.Memory.Objects.Preview(ctx, request, masking)
	var previousHooks []plan.Hook
	if b.state.admitted != nil && b.isWritten() {
		previousHooks = b.state.admitted.ForPlan()
	}
	preview.Steps = append(preview.Steps, plan.HookSteps(previousHooks, b.candidate.ForPlan(), masking)...)
	if name := namespace.Wanted(&b.ks.Spec, candidate.Objects); name != "" && !b.state.namespace.Exists(ctx, b.Target, b.Watches, name) {
		preview.Steps = append(preview.Steps, plan.NamespaceStep(name))
	}
	return delivery.Preview{Steps: preview.Steps, Content: candidate.Content, Outcomes: preview.Report.Outcomes}, err
}

// masking hides old values altogether if they may be secrets of a build that is not at hand.
func (b *backend) masking() diff.Masking {
	secrets, admitted := &redact.Set{}, b.state.admitted
	secrets.Add(b.candidate.Secrets.Values()...)
	if admitted != nil {
		secrets.Add(admitted.Secrets.Values()...)
	}
	atHand := admitted != nil && b.isWritten()
	return diff.Masking{Secrets: secrets, Blind: !atHand && (b.Spec.UsesSecrets || len(b.Inventory) > 0)}
}
