package delivery

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/sources"
)

// A Backend is what differs between the kinds: server-side apply, or Helm. It serves one pass, and none of its methods waits for a rollout.
type Backend interface {
	// Resolve finds the inputs, without building anything.
	Resolve(context.Context) (Inputs, error)
	// Render returns the candidate, or nil while that is being rendered beside the pass. It writes nothing.
	Render(context.Context, Inputs) (*Revision, error)
	// Declare lists the objects that an artifact and the other newest inputs ask for, whatever keeps them from being applied.
	// It writes nothing, and is also called for a suspended app, without Resolve and perhaps without a Target.
	Declare(context.Context, sources.Source) (ownership.Build, error)
	// Preview finds what a candidate would write.
	Preview(context.Context, *Revision) (Preview, error)
	// Begin makes a candidate the admitted revision, or returns false if it has to prepare for that. deletions are for an Atomic app.
	Begin(ctx context.Context, candidate *Revision, deletions []prune.Leftover) (bool, error)

	// Admitted returns the admitted revision. It returns nil while work on that runs beside the pass, and with an error if it is not at hand.
	Admitted(context.Context) (*Revision, error)
	// Advance takes the step PreSync or Apply, or what follows the health check in Verify.
	Advance(context.Context, rollout.Step) Progress
	// RollBack begins to undo the admitted revision. If it cannot, it may return cause with the reason added.
	RollBack(ctx context.Context, cause error) (bool, error)
	// Conclude records what only its kind has in its status, and words Ready.
	Conclude(context.Context, Verdict) (lifecycle.Result, error)

	// Remove deletes the objects of an app that is being deleted. It returns a waiting error until they are gone.
	Remove(context.Context) error
	// Records returns the objects outside the inventory that carry the app's labels.
	Records(context.Context) (inventory.Set, error)
	// Reset forgets what was applied, since the app now applies to another cluster.
	Reset()
}

// Inputs say where a candidate comes from.
type Inputs struct {
	Source   sources.Ref
	Artifact core.Artifact
	// Applies is what a dependency on the same source has to have applied. Without a revision, any will do.
	Applies core.Artifact
	// Versions are those of the ConfigMaps and Secrets of the variables or values, as depgraph.SettingsID takes them.
	Versions []string
	// Changed says that they may make another revision than the admitted one.
	Changed bool
	// Missing says why a Secret or ConfigMap cannot be had. Render reports it.
	Missing error
}

// Revision is a set of objects that an app asks for.
type Revision struct {
	// Name is the source revision, or empty if that is not known. Digest is the artifact's.
	Name, Digest string
	// Content identifies it in status.admitted. It is empty where release control is not in use.
	Content string
	// IsAdmitted marks a candidate that leaves nothing to decide.
	IsAdmitted bool
	// Start is the phase that its rollout begins in. It is past Applying for one that is in the cluster already.
	Start core.Phase
	// Written says that all of it has been written at some time, so that a difference is drift.
	Written bool
	// AwaitsHook is set while a candidate has to let a hook of the admitted revision end.
	AwaitsHook error

	// Objects are compared with the cluster. Unchecked ones are the revision's too, but may drift.
	Objects   []manifest.Object
	Unchecked []apply.Item
	// Hooks are never pruned. Nor are the Withheld objects, which a translation has held or skipped.
	Hooks    []manifest.ID
	Withheld []manifest.Object
	// Digests identify the manifests that a restart must not apply again.
	Digests map[manifest.ID]string
	// Secrets holds every secret value that went into it, and SecretNames the names that hold one.
	Secrets, SecretNames *redact.Set

	// Wait has Ready wait for all objects, whatever the spec says.
	Wait bool
	// Failed says that what is not ready by now is not going to be.
	Failed bool

	// Spare, if set, says why an object that the revision lacks has to stay for now, or returns "".
	Spare func(context.Context, cluster.Location) (string, error)
	// IsRollback says that it undoes a failed revision. It then deletes only what that created, and waits for no other app.
	IsRollback bool
	// Uninstall is set if all objects have to go before this revision can come.
	Uninstall *Uninstall
}

// Uninstall is a removal that makes way for another release. It always needs approval under the prune guard.
type Uninstall struct {
	Reason string
	// Record is the deletion of the release's history.
	Record plan.Step
}

// Preview is what a candidate would write.
type Preview struct {
	Steps []plan.Step
	// Content goes into the plan's id.
	Content string
	// Outcomes are the candidate's Objects as the cluster has them.
	Outcomes []converge.Outcome
}

// Progress is how a step went.
type Progress struct {
	Outcome rollout.Outcome
	// Message says what a Running step waits for, and Err why one is Blocked or has Failed.
	Message string
	Err     error

	// ofHealth says that all is in place, and only health is in question.
	ofHealth bool
}

// ProgressOf is Done, or Blocked by err.
func ProgressOf(err error) Progress {
	if err != nil {
		return Progress{Outcome: rollout.Blocked, Err: err}
	}
	return Progress{Outcome: rollout.Done}
}

// Verdict is the engine's view of the admitted revision at the end of a pass.
type Verdict struct {
	Pass
	// Verified says that the revision is in place, and that all which Ready waits for is healthy.
	Verified bool
	// Result and Err are for Ready. Both are empty if nothing speaks against it.
	Result lifecycle.Result
	Err    error
}
